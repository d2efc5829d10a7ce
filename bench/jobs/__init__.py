"""Whole jobs in real apps, side by side with Playwright MCP."""
