//! Settles which pairs of shapes fit, and finds the paths to those that do not.
//!
//! A pair fits until one of its needs fails, and a need fails when all its options have. Failures
//! spread through a worklist. So recursive types end, nothing recurses, and each pair is judged once
//! however many methods share it.

use std::collections::{HashMap, HashSet};

use super::needs::{Need, Pair};
use super::rules::Rules;

/// Of one method's arguments, result or error.
const MAX_FAULTS: usize = 20;
/// Only hostile unions come near it.
const MAX_OPTIONS: usize = 5_000_000;

pub(super) struct Proof<'a> {
    rules: Rules<'a>,
    ids: HashMap<Pair<'a>, usize>,
    claims: Vec<Claim<'a>>,
    options: usize,
}

/// That one pair fits.
#[derive(Default)]
struct Claim<'a> {
    /// Each with the number of its options that still stand.
    needs: Vec<(Need<'a>, usize)>,
    /// The needs that have it for an option: the claim, and the need's place in it.
    dependents: Vec<(usize, usize)>,
    has_failed: bool,
}

impl<'a> Proof<'a> {
    pub(super) fn new(rules: Rules<'a>) -> Self {
        Self { rules, ids: HashMap::new(), claims: Vec::new(), options: 0 }
    }

    /// Each path from `start` at which the pair does not fit, with the reason. A type that is
    /// reached twice is reported once.
    pub(super) fn faults(&mut self, start: &str, pair: Pair<'a>) -> Vec<(String, String)> {
        let root = self.settle(pair);
        let (mut faults, mut seen) = (Vec::new(), HashSet::from([root]));
        let mut path = start.to_owned();
        // Each claim on the way, with its needs that are left and the length of its path.
        let mut open = vec![(self.claims[root].needs.iter(), path.len())];
        while let Some((needs, length)) = open.last_mut() {
            let Some((need, _)) = needs.find(|(_, standing)| *standing == 0) else {
                open.pop();
                continue;
            };
            path.truncate(*length);
            path += &need.step.to_string();
            if let [only] = need.options.as_slice() {
                let id = self.ids[only];
                if seen.insert(id) {
                    open.push((self.claims[id].needs.iter(), path.len()));
                }
            } else if faults.len() == MAX_FAULTS {
                faults.push((start.to_owned(), format!("more than these {MAX_FAULTS} changes")));
                break;
            } else {
                faults.push((path.clone(), self.rules.explain(&need.fault)));
            }
        }
        faults
    }

    fn settle(&mut self, root: Pair<'a>) -> usize {
        let (mut unread, mut failing) = (Vec::new(), Vec::new());
        let root = self.claim(root, &mut unread);
        while let Some((id, pair)) = unread.pop() {
            for need in self.rules.needs(pair, MAX_OPTIONS.saturating_sub(self.options)) {
                self.options += need.options.len();
                let (place, mut standing) = (self.claims[id].needs.len(), 0);
                for &option in &need.options {
                    let option = self.claim(option, &mut unread);
                    if !self.claims[option].has_failed {
                        self.claims[option].dependents.push((id, place));
                        standing += 1;
                    }
                }
                failing.extend((standing == 0).then_some(id));
                self.claims[id].needs.push((need, standing));
            }
        }
        while let Some(id) = failing.pop() {
            self.claims[id].has_failed = true;
            for (dependent, place) in std::mem::take(&mut self.claims[id].dependents) {
                let standing = &mut self.claims[dependent].needs[place].1;
                *standing -= 1;
                failing.extend((*standing == 0).then_some(dependent));
            }
        }
        root
    }

    fn claim(&mut self, pair: Pair<'a>, unread: &mut Vec<(usize, Pair<'a>)>) -> usize {
        *self.ids.entry(pair).or_insert_with(|| {
            unread.push((self.claims.len(), pair));
            self.claims.push(Claim::default());
            self.claims.len() - 1
        })
    }
}
