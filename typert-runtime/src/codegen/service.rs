//! One service's files: its signatures as a `.d.ts`, and the module that mounts it.

use std::collections::{BTreeMap, BTreeSet};

use super::typescript::{Printer, jsdoc, key, quote};
use crate::contract::projection::Signature;
use crate::contract::shape::{Definitions, Field};

/// JavaScript's reserved words, and the name of each method's last parameter.
const RESERVED: &str = "arguments await break case catch class const continue debugger default \
    delete do else enum eval export extends false finally for function if implements import in \
    instanceof interface let new null options package private protected public return static \
    super switch this throw true try typeof var void while with yield";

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

    pub(super) fn signatures(&self, definitions: &Definitions) -> String {
        let printer = Printer { definitions, qualifier: "t.", parameters: &[] };
        let mut body =
            jsdoc(&self.methods[0].descriptor.service_docs, "") + "export interface Methods {\n";
        body += &self
            .methods
            .iter()
            .map(|it| method(it, None, &printer, "  "))
            .collect::<Vec<_>>()
            .join("\n");
        body += "}\n\n/** What `$scope` offers, by the key of the lookup. */\nexport interface Scopes {\n";
        for (lookup, methods) in self.scopes() {
            let id = printer.print(&methods[0].1.shape, "    ");
            let methods = methods.iter().map(|(it, id)| method(it, Some(id), &printer, "        "));
            body += &format!(
                "  {}: {{\n    id: {id};\n    remote: {{\n      {}: {{\n{}      }};\n    }};\n  }};\n",
                key(lookup),
                key(self.namespace),
                methods.collect::<String>(),
            );
        }
        let imports = "import type * as r from \"../../core.js\";\nimport type * as t from \"../../types.js\";";
        format!("{imports}\n\n{body}}}\n")
    }

    pub(super) fn module(&self) -> String {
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
        // Imported here, so that a bundle with no stream has none of their code.
        let makers: BTreeSet<_> = self.methods.iter().copied().filter_map(stream_maker).collect();
        let import = match Vec::from_iter(makers).join(", ").as_str() {
            "" => String::new(),
            makers => format!("import {{ {makers} }} from \"../../runtime/stream.js\";\n"),
        };
        format!(
            "import type {{ ServiceModule }} from \"../../core.js\";\n\
             {import}\
             import type {{ Methods, Scopes }} from \"./{name}.api.js\";\n\n\
             const service: ServiceModule<Methods, Scopes> = {{\n  namespace: {namespace},\n  methods: {{\n{methods}  }},\n}};\n\n\
             export default service;\n",
            name = self.name,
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
fn method(
    signature: &Signature,
    supplied: Option<&Field>,
    printer: &Printer,
    indent: &str,
) -> String {
    let inner = format!("{indent}  ");
    let fields: Vec<&Field> =
        signature.arguments.fields.iter().filter(|it| Some(*it) != supplied).collect();
    let last_required = fields.iter().rposition(|field| field.required);
    let parameters = fields.iter().enumerate().map(|(position, field)| {
        let (name, ty) = (parameter_name(&field.name), printer.print(&field.shape, &inner));
        match field.required {
            true => format!("{name}: {ty}"),
            false if Some(position) < last_required => format!("{name}: {ty} | undefined"),
            false => format!("{name}?: {ty}"),
        }
    });
    let kind = if signature.descriptor.returns.is_stream { "Stream" } else { "Call" };
    let parameters: Vec<String> =
        parameters.chain([format!("options?: r.{kind}Options")]).collect();

    let mut value = printer.print(&signature.result, &inner);
    if signature.descriptor.returns.is_void {
        value = "void".into();
    }
    let errors = signature.errors.iter().map(|failure| {
        let details = printer.print(&failure.details, &format!("{inner}  "));
        format!(
            "\n{}{inner}| r.RemoteError<{}, {details}>",
            jsdoc(&failure.docs, &inner),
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
