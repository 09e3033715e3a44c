//! One service's files: its signatures, the module that mounts it, and its way to the Rust source.
//!
//! An editor follows a source map only from a `.d.ts`, but `tsc` does not copy such a file into a
//! compiled package. So the signatures are in a `.ts`, in interfaces that `Methods` and its like
//! extend. The `.source.d.ts` declares each method again on those, and is needed by editors alone.

use std::collections::BTreeMap;

use super::typescript::{Printer, jsdoc, key, quote};
use crate::contract::model::{Field, Shape};
use crate::contract::projection::Signature;
use crate::contract::typescript::Names;

/// JavaScript's reserved words, and the name of each method's last parameter.
const RESERVED: &str = "arguments await break case catch class const continue debugger default \
    delete do else enum eval export extends false finally for function if implements import in \
    instanceof interface let new null options package private protected public return static \
    super switch this throw true try typeof var void while with yield";

/// A method of an interface, and the argument that the interface's scope supplies.
type Member<'a> = (&'a Signature, Option<&'a Field>);

pub(super) struct ServiceFiles<'a> {
    pub(super) namespace: &'a str,
    pub(super) name: &'a str,
    pub(super) methods: Vec<&'a Signature>,
}

impl ServiceFiles<'_> {
    /// The module's path, without its extension.
    pub(super) fn path(&self) -> String {
        format!("services/{}/{}", self.namespace, self.name)
    }

    /// The methods that `$scope` offers, by the lookup's key.
    pub(super) fn scopes(&self) -> BTreeMap<&str, Vec<(&Signature, &Field)>> {
        let mut scopes: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for &method in &self.methods {
            let Some((lookup, parameter)) = method.descriptor.scope() else { continue };
            let id = method.arguments.field(&parameter.name);
            scopes.entry(lookup).or_default().extend(id.map(|id| (method, id)));
        }
        scopes
    }

    /// Each interface that callers see, with its methods.
    fn interfaces(&self) -> Vec<(String, Vec<Member<'_>>)> {
        let scoped = self.scopes().into_values().enumerate().map(|(number, methods)| {
            (
                format!("Scoped{number}"),
                methods.into_iter().map(|(it, id)| (it, Some(id))).collect(),
            )
        });
        let all = self.methods.iter().map(|&method| (method, None)).collect();
        [("Methods".to_owned(), all)].into_iter().chain(scoped).collect()
    }

    pub(super) fn signatures(&self, names: &Names) -> String {
        let printer = Printer { names, qualifier: "t.", parameters: &[] };
        let mut body = String::new();
        for (name, methods) in self.interfaces() {
            let docs =
                if name == "Methods" { &self.methods[0].descriptor.service_docs } else { "" };
            let methods: Vec<String> =
                methods.iter().map(|(it, id)| method(it, *id, &printer)).collect();
            body += &format!(
                "{}export interface {name} extends {name}Signatures {{}}\n\nexport interface {name}Signatures {{\n{}}}\n\n",
                jsdoc(docs, ""),
                methods.join("\n"),
            );
        }
        body +=
            "/** What `$scope` offers, by the key of the lookup. */\nexport interface Scopes {\n";
        for (number, (lookup, methods)) in self.scopes().into_iter().enumerate() {
            let (id, namespace) = (printer.shape(&methods[0].1.shape, "    "), key(self.namespace));
            body += &format!(
                "  {}: {{\n    id: {id};\n    remote: {{ {namespace}: Scoped{number} }};\n  }};\n",
                key(lookup)
            );
        }
        let shapes = self.methods.iter().flat_map(|method| {
            let arguments = method.arguments.fields.iter().map(|field| &field.shape);
            arguments.chain([&method.result]).chain(method.errors.iter().map(|it| &it.details))
        });
        let names_types =
            shapes.flat_map(Shape::parts).any(|it| matches!(it, Shape::Ref(_) | Shape::Any));
        let types = if names_types { "import type * as t from \"../../types.js\";\n" } else { "" };
        format!("import type * as r from \"../../core.js\";\n{types}\n{body}}}\n")
    }

    /// The `.source.d.ts`, whose map leads to the Rust methods.
    pub(super) fn source(&self) -> String {
        let interfaces = self.interfaces().into_iter().map(|(name, methods)| {
            let members = methods.iter().map(|(Signature { descriptor, .. }, _)| {
                // An editor shows the docs of this declaration, not of the one that it hides.
                let docs = jsdoc(&descriptor.docs, "    ");
                format!(
                    "{docs}    {}: {name}Signatures[{}];\n",
                    key(descriptor.name),
                    quote(descriptor.name)
                )
            });
            format!("  interface {name} {{\n{}  }}\n", members.collect::<String>())
        });
        format!(
            "// Leads an editor's \"go to definition\" to the Rust source. The types do not depend on it.\n\n\
             export {{}};\n\ndeclare module \"./{name}.api.js\" {{\n{}}}\n\
             //# sourceMappingURL={name}.source.d.ts.map\n",
            interfaces.collect::<String>(),
            name = self.name,
        )
    }

    pub(super) fn module(&self, has_source: bool) -> String {
        let methods = self.methods.iter().map(|method| {
            let names: Vec<String> =
                method.arguments.fields.iter().map(|it| quote(&it.name)).collect();
            let scope = method.descriptor.scope().map(|(lookup, parameter)| {
                format!(", scope: [{}, {}]", quote(lookup), quote(&parameter.name))
            });
            let (name, names) = (key(method.descriptor.name), names.join(", "));
            let stream = stream_maker(method).map(|maker| format!(", stream: {maker}"));
            let (scope, stream) = (scope.unwrap_or_default(), stream.unwrap_or_default());
            format!("    {name}: {{ args: [{names}]{scope}{stream} }},\n")
        });
        // Imported here, so that a bundle with no stream or no scope has none of their code.
        let is_used = |maker: &&str| self.methods.iter().any(|it| stream_maker(it) == Some(maker));
        let makers = ["resumable", "stream"].into_iter().filter(is_used);
        let stream_import = match Vec::from_iter(makers).join(", ").as_str() {
            "" => String::new(),
            makers => format!("import {{ {makers} }} from \"../../runtime/stream.js\";\n"),
        };
        let (scope_import, add_scoped) = match self.scopes().is_empty() {
            true => ("", ""),
            false => ("import { addScoped } from \"../../runtime/scope.js\";\n", "  addScoped,\n"),
        };
        // `tsc` leaves an import of nothing out of what it writes.
        let source =
            has_source.then(|| format!("import type {{}} from \"./{}.source.js\";\n", self.name));
        format!(
            "import type {{ ServiceModule }} from \"../../core.js\";\n\
             {scope_import}{stream_import}\
             import type {{ Methods, Scopes }} from \"./{name}.api.js\";\n{source}\n\
             const service: ServiceModule<Methods, Scopes> = {{\n  namespace: {namespace},\n  methods: {{\n{methods}  }},\n{add_scoped}}};\n\n\
             export default service;\n",
            name = self.name,
            source = source.unwrap_or_default(),
            namespace = quote(self.namespace),
            methods = methods.collect::<String>(),
        )
    }
}

/// The function of `runtime/stream.ts` that makes the method, if it streams.
fn stream_maker(Signature { descriptor, .. }: &Signature) -> Option<&'static str> {
    let maker = if descriptor.is_resumable() { "resumable" } else { "stream" };
    descriptor.returns.is_stream.then_some(maker)
}

/// One method's signature, without the argument that a scope supplies.
fn method(signature: &Signature, supplied: Option<&Field>, printer: &Printer) -> String {
    let (indent, inner) = ("  ", "    ");
    let fields: Vec<&Field> =
        signature.arguments.fields.iter().filter(|it| Some(*it) != supplied).collect();
    let last_required = fields.iter().rposition(|field| field.required);
    let parameters = fields.iter().enumerate().map(|(position, field)| {
        let (name, ty) = (parameter_name(&field.name), printer.shape(&field.shape, inner));
        match field.required {
            true => format!("{name}: {ty}"),
            false if Some(position) < last_required => format!("{name}: {ty} | undefined"),
            false => format!("{name}?: {ty}"),
        }
    });
    let kind = if signature.descriptor.returns.is_stream { "Stream" } else { "Call" };
    let parameters: Vec<String> =
        parameters.chain([format!("options?: r.{kind}Options")]).collect();

    let mut value = printer.shape(&signature.result, inner);
    if signature.descriptor.returns.is_void {
        value = "void".into();
    }
    let errors = signature.errors.iter().map(|failure| {
        let details = printer.shape(&failure.details, &format!("{inner}  "));
        format!(
            "\n{}{inner}| r.RemoteError<{}, {details}>",
            jsdoc(&failure.docs, inner),
            quote(failure.code)
        )
    });
    let result = match signature.errors.is_empty() {
        true => format!("r.{kind}<{value}>"),
        false => format!("r.{kind}<\n{inner}{value},{}\n{indent}>", errors.collect::<String>()),
    };

    let mut list = parameters.join(", ");
    if indent.len() + list.len() > 72 {
        list = parameters.iter().map(|it| format!("\n{inner}{it},")).collect::<String>()
            + "\n"
            + indent;
    }
    let descriptor = &signature.descriptor;
    format!(
        "{}{indent}{}({list}): {result};\n",
        jsdoc(&descriptor.docs, indent),
        key(descriptor.name)
    )
}

fn parameter_name(name: &str) -> String {
    let is_usable =
        name.starts_with(char::is_alphabetic) && !RESERVED.split(' ').any(|it| it == name);
    if is_usable { name.to_owned() } else { format!("_{name}") }
}
