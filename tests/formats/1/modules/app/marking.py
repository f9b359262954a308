from toolfreeze import tool

offered = tool(tags=["public"])
