//! `mock.ts`: a client whose calls go to a test's handlers.

use super::client::sources;
use super::files::Files;
use super::service::ServiceFiles;
use super::typescript::quote;
use crate::contract::projection::Signature;

const RUNTIME: &[(&str, &str)] = sources!["runtime/mock.ts"];

pub(super) fn render(services: &[ServiceFiles], files: &mut Files) {
    let (mut imports, mut list) = (String::new(), String::new());
    for (number, service) in services.iter().enumerate() {
        imports += &format!("import service{number} from \"./{}.js\";\n", service.path());
        list += &format!("  service{number},\n");
    }
    let traits: String =
        services.iter().flat_map(|it| &it.methods).filter_map(|it| traits(it)).collect();
    let text = format!(
        "import type {{ Remote }} from \"./index.js\";\n\
         import * as m from \"./runtime/mock.js\";\n{imports}\n\
         /** A handler for any of the methods. It returns the method's value, or one of its errors. */\n\
         export type Handlers = m.Handlers<Remote>;\n\n\
         const services = [\n{list}];\n\n\
         const traits: m.TraitTable = {{\n{traits}}};\n\n\
         /** Makes a client for tests, whose calls go to `handlers` and never to a server. */\n\
         export function createMock(handlers: Handlers = {{}}, options?: m.MockOptions): Remote {{\n  \
         return m.createMock(services, traits, handlers, options) as Remote;\n}}\n"
    );
    files.add_script("mock.ts", &text);
    for (path, text) in RUNTIME {
        files.add_script(path, text);
    }
}

/// The method's line in the runtime's `TraitTable`, if it needs one.
fn traits(Signature { descriptor, upload, .. }: &Signature) -> Option<String> {
    let members = [
        descriptor.is_stream().then(|| "isStream: true".to_owned()),
        descriptor.is_download().then(|| "isDownload: true".to_owned()),
        upload.as_ref().map(|upload| format!("upload: {}", quote(&upload.name))),
    ];
    let members = members.into_iter().flatten().collect::<Vec<_>>().join(", ");
    (!members.is_empty()).then(|| format!("  {}: {{ {members} }},\n", quote(&descriptor.endpoint)))
}
