//! The names that PREESM writes, as far as they surround what is read.

use sigmac_formats::xml::Vocabulary;

/// Of `<data>`.
pub(super) const KEYS: &[&str] = &["name", "graph_desc", "delay", "memoryScript"];

pub(super) const PI: Vocabulary = Vocabulary(&[
    ("graphml", &[], &["graph", "key"]),
    ("graph", &["edgedefault", "cluster", "period"], &["node", "edge", "data"]),
    (
        "node",
        &[
            "id",
            "kind",
            "expr",
            "level",
            "setter",
            "getter",
            "period",
            "defaultValue",
            "init_end_ref",
            "moldable_expr",
            "malleable_expr",
        ],
        &["port", "loop", "init", "data"],
    ),
    ("port", &["kind", "name", "expr", "annotation"], &[]),
    ("loop", &["name"], &["param"]),
    ("init", &["name"], &["param"]),
    ("param", &["name", "isConfig", "direction", "type"], &[]),
    ("edge", &["kind", "source", "sourceport", "target", "targetport", "type", "expr"], &["data"]),
    ("data", &["key"], &[]),
]);

pub(super) const SCENARIO: Vocabulary = Vocabulary(&[
    (
        "scenario",
        &[],
        &[
            "flags",
            "files",
            "constraints",
            "relativeconstraints",
            "timings",
            "simuParams",
            "variables",
            "parameterValues",
            "papifyConfigs",
            "energyConfigs",
        ],
    ),
    ("flags", &[], &["sizesAreInBit"]),
    ("files", &[], &["algorithm", "architecture", "codegenDirectory"]),
    ("algorithm", &["url"], &[]),
    ("architecture", &["url"], &[]),
    ("constraints", &["excelUrl"], &["constraintGroup"]),
    ("constraintGroup", &[], &["operator", "task"]),
    ("operator", &["name"], &[]),
    ("task", &["name"], &[]),
    ("timings", &["excelUrl"], &["timing", "memcpyspeed"]),
    ("timing", &["vertexname", "opname", "time", "timingtype"], &[]),
    (
        "simuParams",
        &[],
        &[
            "mainCore",
            "mainComNode",
            "averageDataSize",
            "dataTypes",
            "specialVertexOperators",
            "numberOfTopExecutions",
        ],
    ),
    ("dataTypes", &[], &["dataType"]),
    ("dataType", &["name", "size"], &[]),
    ("parameterValues", &[], &["parameter"]),
    ("parameter", &["name", "parent", "value"], &[]),
]);

pub(super) const ARCHITECTURE: Vocabulary = Vocabulary(&[
    (
        "design",
        &[],
        &[
            "vendor",
            "library",
            "name",
            "version",
            "componentInstances",
            "interconnections",
            "hierConnections",
            "vendorExtensions",
        ],
    ),
    ("componentInstances", &[], &["componentInstance"]),
    ("componentInstance", &[], &["instanceName", "hardwareId", "componentRef", "configurableElementValues"]),
    ("componentRef", &["name", "library", "vendor", "version"], &[]),
    ("vendorExtensions", &[], &["componentDescriptions", "linkDescriptions", "designDescription"]),
    ("componentDescriptions", &[], &["componentDescription"]),
    ("componentDescription", &["componentRef", "componentType", "refinement", "speed"], &[]),
]);
