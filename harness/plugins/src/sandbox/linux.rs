//! Confinement on Linux: Landlock for writes, seccomp for the network.

use std::collections::BTreeMap;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, make_bitflags, path_beneath_rules,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Confinement;

/// The first version, of Linux 6.2, that stops a program from truncating a file it cannot write.
const LANDLOCK: ABI = ABI::V3;

const FILE_WRITES: BitFlags<AccessFs> = make_bitflags!(AccessFs::{WriteFile | Truncate});

/// Devices that ordinary programs write to, and that store nothing.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

pub(super) fn is_supported() -> bool {
    ruleset().is_ok()
}

/// Confines the calling thread and all that it starts, for good.
pub(super) fn enter(confinement: &Confinement) -> anyhow::Result<()> {
    drop_capabilities()?;
    if let Some(roots) = &confinement.writable {
        limit_writes(roots)?;
    }
    if !confinement.network {
        cut_network()?;
    }
    Ok(())
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(LANDLOCK))?
        .create()
}

fn limit_writes(roots: &[PathBuf]) -> Result<(), RulesetError> {
    // A device node in the workspace would be a way to the disk under everything else.
    let access = AccessFs::from_write(LANDLOCK) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    // A root was a real path when it was chosen, so a link on its way has been planted since.
    let rules = roots.iter().filter_map(|root| {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let opened = openat2(CWD, root, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
        let access = if root.is_dir() { access } else { FILE_WRITES };
        Some(Ok::<_, RulesetError>(PathBeneath::new(opened, access)))
    });
    ruleset()?
        .add_rules(path_beneath_rules(DEVICES, FILE_WRITES))?
        .add_rules(rules)?
        .restrict_self()?;
    Ok(())
}

/// Leaves root its ordinary power over files and users. With the rest, it could load kernel code,
/// or read the harness's environment in `/proc`.
fn drop_capabilities() -> rustix::io::Result<()> {
    let kept = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID
        | CapabilitySet::NET_BIND_SERVICE;
    let mut sets = capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    set_capabilities(None, sets)
}

fn cut_network() -> anyhow::Result<()> {
    /// x86-64 has each call a second time, under this bit.
    const X32: i64 = 0x4000_0000;
    const SOCKET_TYPE_MASK: u64 = 0xf;
    let of_type = |kind: i32| {
        let masked = SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK);
        SeccompRule::new(vec![SeccompCondition::new(
            1,
            SeccompCmpArgLen::Dword,
            masked,
            kind as u64,
        )?])
    };
    let refused = [
        (libc::SYS_socket, vec![]),
        // A connected pair serves as a pipe, but one of datagrams can also send to any address.
        (libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]),
        // A ring opens sockets without a system call.
        (libc::SYS_io_uring_setup, vec![]),
    ];
    let rules: BTreeMap<_, _> = refused
        .into_iter()
        .flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)])
        .collect();
    let refusal = SeccompAction::Errno(libc::ENETUNREACH as u32);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
