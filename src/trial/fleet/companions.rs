//! The further keys that a writer makes with each row: its children's, and a public ID.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Arrival, Fleet, FleetError, FleetSpec, Writer, random};
use crate::generator::{KeySource, Scheme, SeededEntropy, Setup};
use crate::id::{Key, Layout};

pub(crate) struct Companions {
    /// In the order in which the fleet made its rows, from 0.
    pub turn: u64,
    pub keys: Vec<Key>,
    pub public_key: Option<Key>,
}

pub(super) struct CompanionMaker {
    count: Box<dyn Fn(u64) -> u32>,
    /// One for each writer, or none.
    public: Vec<KeySource>,
    turn: u64,
    /// They wait here until their row arrives, so that a fleet without any has less to sort.
    waiting: HashMap<Key, Companions>,
}

impl CompanionMaker {
    /// The fleet's clock must still read the writer's time.
    pub(super) fn make(&mut self, writer: &Writer, row: &Arrival) -> Result<(), FleetError> {
        let make = |source: &KeySource| source().map_err(|cause| FleetError::Writer { writer: writer.index, cause });
        let keys = (0..(self.count)(self.turn)).map(|_| make(&writer.keys)).collect::<Result<_, _>>()?;
        let public_key = self.public.get(writer.index as usize).map(make).transpose()?;
        self.waiting.insert(row.key.clone(), Companions { turn: self.turn, keys, public_key });
        self.turn += 1;
        Ok(())
    }
}

impl Fleet {
    /// From now on, a writer makes `count(turn)` more keys after each row's, and one of the `public` scheme.
    pub(crate) fn add_companions(
        &mut self,
        count: impl Fn(u64) -> u32 + 'static,
        public: Option<Scheme>,
        layout: &Layout,
        spec: &FleetSpec,
    ) -> Result<(), FleetError> {
        let setup = Setup::new(self.clock.clone(), Arc::new(SeededEntropy::new(random::for_keys(!spec.seed))), layout);
        let build = |scheme: Scheme| (0..spec.writers).map(move |machine| (scheme, machine));
        let public =
            public.into_iter().flat_map(build).map(|(it, machine)| it.build(Setup { machine, ..setup.clone() }));
        let public = public.collect::<Result<_, _>>()?;
        self.companions = Some(CompanionMaker { count: Box::new(count), public, turn: 0, waiting: HashMap::new() });
        Ok(())
    }

    /// Those of the row with this key, which has arrived.
    pub(crate) fn take_companions(&mut self, key: &Key) -> Option<Companions> {
        self.companions.as_mut()?.waiting.remove(key)
    }
}
