//! Validators and their stakes, from settings or from users' files.

use std::{collections::BTreeSet, path::PathBuf};

use miette::{Result, bail};
use serde_json::Value;

use super::sheet;
use crate::{
    commands::verify::{
        comet_set::{self, MOST_VALIDATORS},
        tycho_set::ValidatorSet,
    },
    files::TextFile,
};

const LIMIT_MIB: u64 = 16;

pub struct Stakes {
    /// Heaviest first.
    pub validators: Vec<(String, u128)>,
    /// Every stake has been multiplied by 10 to this power, to make it whole.
    pub decimals: u32,
}

impl Stakes {
    fn new(mut validators: Vec<(String, u128)>, decimals: u32) -> Result<Self, String> {
        let mut names = BTreeSet::new();
        if !(1..=MOST_VALIDATORS).contains(&validators.len()) {
            let listed = validators.len();
            return Err(format!("a set has from 1 to {MOST_VALIDATORS} validators, not {listed}"));
        } else if let Some((name, _)) = validators.iter().find(|one| !names.insert(&one.0)) {
            return Err(format!("`{}` is listed twice", name.escape_debug()));
        } else if validators.iter().all(|one| one.1 == 0) {
            return Err("every stake is 0".into());
        }
        validators.sort_by_key(|one| std::cmp::Reverse(one.1));
        Ok(Self { validators, decimals })
    }

    /// They have the names that stories give to nodes.
    pub fn unnamed(weights: Vec<u128>) -> Result<Self, String> {
        let name =
            |place| u8::try_from(place).map_or(format!("N{place}"), quorate_spec::names::node);
        Self::new((0_usize..).map(name).zip(weights).collect(), 0)
    }

    /// Several files are the pages of one CometBFT set.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let files = TextFile::read_all(paths, LIMIT_MIB)?;
        let is_tycho = |file: &TextFile| {
            ["\"public_key\"", "\"weight\""].iter().any(|key| file.text.contains(key))
        };
        let (validators, decimals) = match &files[..] {
            [file] if !is_json(file) => sheet::read(file)?,
            [file] if is_tycho(file) => {
                let signers = ValidatorSet::parse(file)?.signers().into_iter();
                let named = |one: quorate_core::signature_session::Validator| {
                    (const_hex::encode(one.public_key.0), one.weight.into())
                };
                (signers.map(named).collect(), 0)
            }
            _ if files.iter().any(|file| !is_json(file) || is_tycho(file)) => {
                bail!("only the pages of a CometBFT set go in several --validators files")
            }
            pages => {
                let (set, _) = comet_set::parse(pages)?;
                let members = set.validators().iter();
                (members.map(|one| (one.address.to_string(), one.power().into())).collect(), 0)
            }
        };
        Self::new(validators, decimals).map_err(|cause| files[0].error(cause))
    }

    pub fn weights(&self) -> Vec<u128> {
        self.validators.iter().map(|one| one.1).collect()
    }

    /// Validators that have these weights, which are heaviest first.
    pub fn names(&self, coalition: &[u128]) -> Vec<&str> {
        let mut wanted = coalition.iter().peekable();
        let members = self.validators.iter().filter(|one| wanted.next_if_eq(&&one.1).is_some());
        members.map(|one| &*one.0).collect()
    }

    /// A weight in the user's own unit.
    pub fn amount(&self, weight: u128) -> String {
        let (scale, width) = (10_u128.pow(self.decimals), self.decimals as usize);
        match width {
            0 => weight.to_string(),
            _ => format!("{}.{:0width$}", weight / scale, weight % scale),
        }
    }

    /// The same, as text wherever a JSON reader might round a number.
    pub fn json_amount(&self, weight: u128) -> Value {
        match self.decimals == 0 && weight <= 1 << 53 {
            true => (weight as u64).into(),
            false => self.amount(weight).into(),
        }
    }
}

/// A name in a CSV may begin with a bracket too.
fn is_json(file: &TextFile) -> bool {
    let text = file.text.trim_start();
    text.strip_prefix('[').unwrap_or(text).trim_start().starts_with(['{', ']'])
}
