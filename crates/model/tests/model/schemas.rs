//! Other people's schemas, in a form that no provider refuses.

use serde_json::{Value, json};
use tapfirst_model::ToolSpec;

fn portable(schema: &Value) -> Value {
    ToolSpec::portable("tool".into(), String::new(), schema).schema
}

#[test]
fn a_sound_schema_stays_as_it_is() {
    let tags =
        json!({ "type": "array", "items": { "$ref": "#/$defs/tag" }, "default": [{ "type": "array" }] });
    let properties = json!({ "tags": tags, "type": { "enum": ["a"] }, "required": { "type": "boolean" } });
    let definitions = json!({ "tag": { "type": ["string", "null"] } });
    let schema =
        json!({ "type": "object", "properties": properties, "required": ["tags"], "$defs": definitions });
    assert_eq!(portable(&schema), schema);
}

#[test]
fn the_arguments_of_a_combination_or_reference_at_the_top_are_kept() {
    let add = json!({ "properties": { "do": { "const": "add" }, "text": { "type": "string" } }, "required": ["text"] });
    let list = json!({ "properties": { "do": { "const": "list" } } });
    let schema = portable(&json!({ "oneOf": [add, { "$ref": "#/$defs/list" }], "$defs": { "list": list } }));
    let either = json!({ "anyOf": [{ "const": "add" }, { "const": "list" }] });
    let properties = json!({ "do": either, "text": { "type": "string" } });
    assert_eq!(schema, json!({ "type": "object", "properties": properties, "$defs": { "list": list } }));

    let schema = portable(&json!({ "$ref": "#/definitions/list", "definitions": { "list": list } }));
    assert_eq!((&schema["properties"], schema.get("$ref")), (&list["properties"], None));
}

#[test]
fn arrays_get_items_and_what_only_older_drafts_allow_goes() {
    let properties = json!({
        "rows": { "type": "array", "items": { "type": ["array", "null"] } },
        "pair": { "type": "array", "items": [{ "type": "string" }, { "type": "number" }] },
        "size": { "type": "number", "minimum": 0, "exclusiveMinimum": true, "required": true, "description": null },
        "what": { "type": "any" },
        "free": true,
    });
    let schema = json!({ "$schema": "http://json-schema.org/draft-04/schema#", "properties": properties, "required": null });
    let properties = json!({
        "rows": { "type": "array", "items": { "type": ["array", "null"], "items": {} } },
        "pair": { "type": "array", "items": {} },
        "size": { "type": "number", "minimum": 0 },
        "what": {},
        "free": {},
    });
    assert_eq!(portable(&schema), json!({ "type": "object", "properties": properties }));
}

#[test]
fn an_argument_whose_name_is_refused_is_described_in_words() {
    let properties = json!({ "$filter": { "type": "string" }, "top": { "type": "integer" } });
    let schema =
        json!({ "properties": properties, "required": ["$filter", "top"], "additionalProperties": false });
    let schema = portable(&schema);
    assert_eq!(schema["properties"], json!({ "top": { "type": "integer" } }));
    assert_eq!((&schema["required"], &schema["additionalProperties"]), (&json!(["top"]), &json!(true)));
    assert!(schema["description"].as_str().unwrap().contains(r#"{"$filter":{"type":"string"}}"#));
}
