//! Skills and Markdown commands: instructions that wait in files until they are needed.
//!
//! Before each step the [`registry`] has the [`library`] look through the [`folders`], and read the
//! top of each file as an [`entry`]. The model gets a [`catalog`] of the skills, and loads one with
//! the [`tool`]. A person names one in a prompt, which [`invoke`] notices. Either way the model gets
//! its [`content`], with the [`arguments`] filled in.

mod arguments;
mod cache;
mod catalog;
mod content;
mod entry;
pub(crate) mod folders;
mod invoke;
mod library;
mod registry;
pub(crate) mod tool;

pub(crate) use self::folders::SkillFilesystem;
pub(crate) use self::registry::SkillRegistry;
pub(crate) use self::tool::ToolSkill;

pub(crate) fn register(catalog: &mut cordis::Catalog) {
    catalog.add::<SkillRegistry>().add::<SkillFilesystem>().add::<ToolSkill>();
}
