//! The table from which a stage reads the fields that vary with live parameters.
//!
//! A nest's call takes one version of it. The nest for single firings takes a row of versions, each of which starts
//! with the cycle at which the next takes over.

use itertools::Itertools;
use sigmac_graph::InstanceId;
use sigmac_kernel::build::{add, compare, load, long, new_variable, read};
use sigmac_kernel::{Comparison, Expression, MemoryId, Scalar, Statement, VariableId};

use super::{Builder, Pointer};
use crate::fold::{Fold, Slice};
use crate::plan::{Follower, Piece};

/// Of a table's header, and of each piece.
const ALIGNMENT: usize = 64;

pub(super) struct LiveTable {
    pub memory: MemoryId,
    /// The offset of the firing's version, in a nest for single firings.
    version: Option<VariableId>,
    bytes: Vec<u8>,
    follower: Follower,
}

impl LiveTable {
    /// Whether one record stands for all the members.
    pub fn is_uniform(&self) -> bool {
        self.follower.members.len() == 1
    }

    /// `initial` is the members' bytes, laid out as the piece says. Returns where they are.
    pub fn add(&mut self, piece: Piece, initial: &[u8]) -> i64 {
        let origin = self.bytes.len() as i64;
        self.bytes.extend(initial);
        self.bytes.resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
        self.follower.pieces.push(Piece { origin, ..piece });
        origin
    }
}

impl Builder<'_> {
    /// `None` unless the instances are live.
    pub(super) fn open_live_table(&mut self, fold: &Fold, instances: &[InstanceId]) -> Option<LiveTable> {
        let program = self.folded.program;
        let code = program.code_of(instances[0]).filter(|_| program.is_live(instances[0]))?;
        let are_equal = code.init.is_none()
            && instances.iter().map(|&it| program.graph.instances[it].variant).all_equal();
        let follower = Follower {
            operand: self.pointers.len(),
            table_bytes: 0,
            members: instances[..if are_equal { 1 } else { instances.len() }].to_vec(),
            pieces: Vec::new(),
            cycles: fold.whole_steps() * fold.cycles,
            blocks: if matches!(fold.slice, Slice::Firings { .. }) { fold.steps } else { fold.whole_steps() },
        };
        let mut bytes = i64::MAX.to_le_bytes().to_vec();
        bytes.resize(ALIGNMENT, 0);
        let version = self.limits.map(|_| new_variable(&mut self.kernel, "version", Scalar::I64));
        Some(LiveTable {
            memory: self.argument("live", Pointer::Table(Vec::new())),
            version,
            bytes,
            follower,
        })
    }

    pub(super) fn version_offset(&self, table: &LiveTable) -> Option<Expression> {
        table.version.map(|version| read(&self.kernel, version))
    }

    /// Returns what a firing does first, to find the version of its cycle.
    pub(super) fn close_live_table(&mut self, table: LiveTable, cycle: Expression) -> Vec<Statement> {
        let LiveTable { memory, version, bytes, follower } = table;
        let table_bytes = bytes.len() as i64;
        self.pointers[follower.operand] = Pointer::Table(bytes);
        self.followers.push(Follower { table_bytes, ..follower });
        let Some(version) = version else { return Vec::new() };
        let offset = read(&self.kernel, version);
        let has_ended = compare(Comparison::LessOrEqual, load(Scalar::I64, memory, offset.clone()), cycle);
        let next = Statement::Assign(version, add(offset, long(table_bytes)));
        vec![Statement::Assign(version, long(0)), Statement::While(has_ended, vec![next])]
    }
}
