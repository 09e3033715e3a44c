use std::fs;

use harness_kernel::hosting::slash::SlashCommand;

use super::*;

pub(super) fn with_commands(cwd: impl AsRef<Path>) -> Editor {
    let mut editor = editor(cwd);
    editor.set_commands(vec![
        SlashCommand::new("model", "Change the model").arguments("[MODEL]"),
        SlashCommand::new("mode", "Change the mode"),
        SlashCommand::new("undo", "Take back a turn"),
    ]);
    editor
}

#[test]
fn a_slash_offers_commands() {
    let editor = &mut with_commands(".");
    press(editor, "/mo");
    let menu = ["› /mo", "> /mode           Change the mode", "  /model [MODEL]  Change the model"];
    assert_eq!(rows(editor, 80, 9), menu);
    assert_eq!(press(editor, "<Down><Enter>"), Action::Submit("/model".into()));
    assert_eq!(press(editor, "/mode<Enter>"), Action::Submit("/mode".into()));
    assert_eq!(press(editor, "/u<Esc>"), Action::Handled);
    assert_eq!(press(editor, "n<Enter>"), Action::Submit("/un".into()));
    press(editor, "<Up><Up><Up>");
    assert_eq!(rows(editor, 80, 9), ["› /model"]);
    let cases = [("/u<Tab>", "/undo |"), ("/<Up><Tab>", "/undo |"), ("a /u<Tab>", "a /u|")];
    check(|| with_commands("."), &cases);
}

#[tokio::test]
async fn an_at_sign_offers_paths() {
    let folder = tempfile::tempdir().unwrap();
    let cwd = &folder.path().join("project");
    for file in ["src/main.rs", "src/domain.rs", "my notes/to do.md", "out/main.o", "../beside"] {
        fs::create_dir_all(cwd.join(file).parent().unwrap()).unwrap();
        fs::write(cwd.join(file), "").unwrap();
    }
    fs::write(cwd.join(".gitignore"), "out\n").unwrap();
    let cases = [
        ("see @MAIN<Tab>", "see src/main.rs |"),
        ("@sdmn<Enter>", "src/domain.rs |"),
        ("@todo<Tab>", "'my notes/to do.md' |"),
        ("@\"to d<Tab>", "'my notes/to do.md' |"),
        ("@my<Tab>", "@\"my notes/|"),
        ("@sr<Tab>do<Tab>", "src/domain.rs |"),
        ("@sr<Tab><Tab>", "src/ |"),
        ("@../bes<Tab>", "../beside |"),
        ("@main.o<Tab>", "@main.o|"),
        ("me@main<Tab>", "me@main|"),
        ("@src/main.rs<Enter>", "|"),
    ];
    check(|| editor(cwd), &cases);

    let editor = &mut editor(cwd);
    press(editor, "@main");
    editor.changed().await;
    assert_eq!(rows(editor, 80, 9), ["› @main", "> src/main.rs", "  src/domain.rs"]);
}
