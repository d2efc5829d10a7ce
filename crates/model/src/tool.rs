//! A tool as models are shown it. One schema that a provider turns down fails the whole request.

use serde_json::{Map, Value, json};

const COMBINATIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
/// Keywords whose value is one schema, a list of schemas, and schemas by name.
const HOLD_ONE: [&str; 4] = ["items", "not", "contains", "additionalProperties"];
const HOLD_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const HOLD_NAMED: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
const LONGEST_ARGUMENT_NAME: usize = 64;

type Schema = Map<String, Value>;

#[derive(Clone, Debug, serde::Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub schema: Value,
}

impl ToolSpec {
    /// For a schema that others wrote: what it says of the arguments, in a form that every provider takes.
    /// It may allow more than the original does, since the tool checks its arguments itself.
    pub fn portable(name: String, description: String, schema: &Value) -> Self {
        let mut mended = schema.clone();
        mend(&mut mended);
        let mut top = mended.as_object().cloned().unwrap_or_default();
        let mut properties = gather(&mut top, &mended);
        top.retain(|key, _| !matches!(key.as_str(), "not" | "enum" | "const" | "$ref"));
        set_aside_odd_names(&mut top, &mut properties);
        top.insert("type".into(), "object".into());
        top.insert("properties".into(), properties.into());
        Self { name, description, schema: top.into() }
    }
}

/// Takes combinations and a reference off the top, where providers refuse them, and gives all that they name.
fn gather(top: &mut Schema, whole: &Value) -> Schema {
    let mut properties = Schema::new();
    let combined = COMBINATIONS.iter().filter_map(|name| top.shift_remove(*name));
    let branches: Vec<Value> = combined.filter_map(|list| list.as_array().cloned()).flatten().collect();
    for part in [whole].into_iter().chain(&branches) {
        let referred = part.get("$ref").and_then(|place| whole.pointer(place.as_str()?.strip_prefix('#')?));
        let named =
            [Some(part), referred].into_iter().filter_map(|part| part?.get("properties")?.as_object());
        for (name, schema) in named.flatten() {
            match properties.get_mut(name) {
                None => drop(properties.insert(name.clone(), schema.clone())),
                Some(known) if known == schema => {}
                // Such as the argument that says which of the branches is meant.
                Some(known) => match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                    Some(choices) => choices.push(schema.clone()),
                    None => *known = json!({ "anyOf": [known.take(), schema] }),
                },
            }
        }
    }
    properties
}

/// Anthropic refuses a name such as `$filter` or `ids[]` among the properties, yet lets a model pass it.
fn set_aside_odd_names(top: &mut Schema, properties: &mut Schema) {
    let is_plain = |name: &str| {
        (1..=LONGEST_ARGUMENT_NAME).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let (plain, odd): (Schema, Schema) =
        std::mem::take(properties).into_iter().partition(|(name, _)| is_plain(name));
    *properties = plain;
    if !odd.is_empty() {
        let required = top.get("required").cloned().unwrap_or_else(|| json!([]));
        let more = format!("It also takes these arguments: {}. Required: {required}.", Value::from(odd));
        top.insert("description".into(), more.into());
        top.insert("additionalProperties".into(), true.into());
    }
    // Gemini refuses a required name that is not among the properties.
    if let Some(Value::Array(required)) = top.get_mut("required") {
        required.retain(|name| name.as_str().is_some_and(|name| properties.contains_key(name)));
    }
}

/// Leaves out what JSON Schema 2020-12 forbids though older drafts or careless servers write it.
fn mend(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        *schema = json!({});
        return;
    };
    keywords.retain(|keyword, value| is_valid(keyword, value));
    // OpenAI, Gemini and VS Code refuse an array without it.
    if keywords.get("type").is_some_and(|types| names(types).any(|name| name == "array")) {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            (keyword, Value::Array(all)) if HOLD_LIST.contains(&keyword) => all.iter_mut().for_each(mend),
            (keyword, Value::Object(all)) if HOLD_NAMED.contains(&keyword) => all.values_mut().for_each(mend),
            (keyword, one @ Value::Object(_)) if HOLD_ONE.contains(&keyword) => mend(one),
            _ => {}
        }
    }
}

fn is_valid(keyword: &str, value: &Value) -> bool {
    match keyword {
        "$schema" => false,
        "type" => names(value).all(|name| name.as_str().is_some_and(|name| TYPES.contains(&name))),
        "required" | "enum" | "examples" => value.is_array(),
        "description" | "title" | "format" | "pattern" => value.is_string(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "items" => value.is_object(),
        _ if HOLD_LIST.contains(&keyword) => value.as_array().is_some_and(|all| !all.is_empty()),
        _ if HOLD_NAMED.contains(&keyword) => value.is_object(),
        _ => true,
    }
}

/// `type` holds one name or a list.
fn names(types: &Value) -> impl Iterator<Item = &Value> {
    types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice).iter()
}
