//! The names of SDF3's schemas, as far as they surround what is read.

use crate::xml::Vocabulary;

const STRUCTURE: &[&str] = &["actor", "channel"];
const PROPERTIES: &[&str] = &["actorProperties", "channelProperties", "graphProperties", "units"];

pub(super) const SDF3: Vocabulary = Vocabulary(&[
    (
        "sdf3",
        &["type", "version"],
        &[
            "applicationGraph",
            "architectureGraph",
            "mapping",
            "systemUsage",
            "storageThroughputTradeOffs",
            "messagesSet",
            "settings",
        ],
    ),
    ("applicationGraph", &["name"], &["sdf", "csdf", "sdfProperties", "csdfProperties"]),
    ("sdf", &["name", "type"], STRUCTURE),
    ("csdf", &["name", "type"], STRUCTURE),
    ("actor", &["name", "type", "size"], &["port"]),
    ("port", &["name", "type", "rate"], &[]),
    (
        "channel",
        &[
            "name",
            "srcActor",
            "srcPort",
            "dstActor",
            "dstPort",
            "initialTokens",
            "size",
            "nrConnections",
            "inBandwidth",
            "outBandwidth",
        ],
        &[],
    ),
    ("sdfProperties", &[], PROPERTIES),
    ("csdfProperties", &[], PROPERTIES),
    ("actorProperties", &["actor"], &["processor"]),
    ("processor", &["type", "default", "name"], &["executionTime", "memory"]),
    ("executionTime", &["time"], &[]),
    ("channelProperties", &["channel"], &["bufferSize", "tokenSize", "bandwidth", "latency"]),
    ("tokenSize", &["sz"], &[]),
]);
