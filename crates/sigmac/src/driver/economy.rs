//! The plans that are tried in turn until one fits the clusters' memory. Each gives up some speed for room.

use sigmac_formats::tuning::Tuning;
use sigmac_place::Architecture;
use sigmac_plan::{Clusters, Method, Options};

use crate::units::counted;

const SMALLER_BATCHES: [u32; 2] = [4 << 10, 256];

#[derive(Clone)]
pub(super) struct Economy {
    pub tuning: Tuning,
    /// The work is cut for so many clusters, of so many cores.
    count: u32,
    pub cores: u32,
    /// A task for each instance.
    is_unreduced: bool,
}

impl Economy {
    /// What the user's tuning and method fix stays as it is.
    pub fn all(tuning: &Tuning, is_auto: bool, architecture: &Architecture) -> Vec<Self> {
        let (cores, count) = (architecture.cores(), architecture.computing().len() as u32);
        let mut short = Self { tuning: tuning.clone(), count, cores, is_unreduced: false };
        let mut all = vec![short.clone()];
        // Buffers shrink with the runs under way: first they get shorter, and then fewer.
        for bytes in SMALLER_BATCHES.into_iter().filter(|_| tuning.batch_bytes.is_none()) {
            short.tuning = Tuning { batch_bytes: Some(bytes), tile_bytes: Some(bytes), ..tuning.clone() };
            all.push(short.clone());
        }
        let halves = |whole: u32| (1..=whole.ilog2()).map(move |times| whole >> times);
        all.extend(halves(cores).map(|cores| Self { cores, ..short.clone() }));
        // State and constants spread only if their owners are apart, and not divided among all clusters.
        if is_auto && count > 1 {
            let (fuse_bytes, pieces) = (tuning.fuse_bytes.or(Some(0)), tuning.pieces.or(Some(cores * count)));
            let unfused = Self { tuning: Tuning { fuse_bytes, pieces, ..short.tuning.clone() }, ..short };
            all.extend([
                unfused.clone(),
                Self { count: 1, ..unfused },
                Self { count: 1, is_unreduced: true, ..short.clone() },
            ]);
        }
        all.extend(halves(count).map(|count| Self { cores: 1, count, ..short.clone() }));
        all
    }

    pub fn apply(&self, architecture: &Architecture, options: &mut Options) {
        let computing = &architecture.clusters[architecture.computing()];
        let memory_bytes = computing.iter().filter_map(|cluster| cluster.memory_bytes).min();
        options.cores = self.cores;
        let cores: Vec<_> = computing.iter().map(|cluster| cluster.cores.min(self.cores)).collect();
        let shares = if self.count as usize == cores.len() { even_shares(&cores) } else { self.count };
        options.clusters =
            (architecture.clusters.len() > 1).then_some(Clusters { count: self.count, shares, memory_bytes });
        if self.is_unreduced {
            options.method = Method::None;
            options.scales.clear();
        }
    }

    /// Where more than batches and fusion is given up: a clause that says what.
    pub fn sacrifice(&self, architecture: &Architecture) -> Option<String> {
        if self.is_unreduced {
            Some("each instance is a task of its own".into())
        } else if self.cores < architecture.cores() {
            Some(format!("each cluster uses only {}", counted(self.cores, "core")))
        } else {
            (self.count < architecture.computing().len() as u32).then(|| {
                format!("a task without state is spread over only {}", counted(self.count, "cluster"))
            })
        }
    }
}

/// The fewest equal shares, at least one a cluster, that keep nearly all these cores busy.
fn even_shares(cores: &[u32]) -> u32 {
    const BUSY: f64 = 0.9;
    let (mut given, all_cores) = (vec![0u32; cores.len()], f64::from(cores.iter().sum::<u32>()));
    let mut shares = 0;
    loop {
        let loads = given.iter().zip(cores).map(|(&given, &cores)| f64::from(given + 1) / f64::from(cores));
        let (taker, busiest) =
            loads.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("a cluster computes");
        given[taker] += 1;
        shares += 1;
        if shares as usize >= cores.len() && f64::from(shares) >= BUSY * busiest * all_cores {
            return shares;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn shares_follow_the_cores() {
        let machines = [&[8][..], &[16; 20], &[16, 4, 4], &[16, 4], &[64, 63]];
        assert_eq!(machines.map(super::even_shares), [1, 20, 6, 5, 2]);
    }
}
