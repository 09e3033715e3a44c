//! Writes fifty services of ten methods, each method with a type of its own.

fn main() -> std::io::Result<()> {
    let mut code = String::new();
    for service in 0..50 {
        let mut methods = String::new();
        for method in 0..10 {
            let name = format!("Record{service}x{method}");
            code += &format!(
                "#[typert::wire] struct {name} {{ id: u32, note: Option<String>, tags: Vec<String> }}"
            );
            methods += &format!("#[remote] fn call{method}(&self, it: {name}) -> {name} {{ it }}");
        }
        code += &format!(
            "struct S{service}; #[typert::service(\"s{service}\")] impl S{service} {{ {methods} }}\n"
        );
    }
    let services: String = (0..50).map(|it| format!("Contract::service::<S{it}>,")).collect();
    code += &format!("const SERVICES: [fn(Contract) -> Contract; 50] = [{services}];");
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(format!("{}/services.rs", std::env::var("OUT_DIR").unwrap()), code)
}
