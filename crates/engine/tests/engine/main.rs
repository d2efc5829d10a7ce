#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod routines;

#[test]
fn the_tool_list_stays_small() {
    let size = |tool: &tapfirst_model::ToolSpec| {
        tool.name.len() + tool.description.len() + tool.schema.to_string().len() + 45
    };
    assert!(tapfirst_engine::tools().iter().map(size).sum::<usize>() < 10_000);
}
