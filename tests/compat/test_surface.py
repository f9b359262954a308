"""The fields of the adapters' classes, and what the adapters import."""

import json

from toolfreeze.compat.swarms import BaseTool


def test_the_fields_of_base_tool():
    names = "verbose base_models autocheck auto_execute_tool tools tool_system_prompt function_map"
    assert BaseTool().model_dump() == dict.fromkeys([*names.split(), "list_of_dicts"])


def test_they_work_without_the_sdk_or_the_build_tools(project):
    printed = project.python(
        """
        import sys
        sys.modules.update(dict.fromkeys(["mcp", "mcp_types", "libcst", "black", "jinja2"]))
        from toolfreeze.compat import baf, from_scratch, reactive_agents, swarms

        def half(n: int):
            "Halve."
            return n / 2

        print(swarms.BaseTool(tools=[half]).execute_tool_by_name("half", '{"n": 1}'))
        print(baf.Tool(half).call({"n": 3}), len(swarms.DynamicToolLoader([half]).schemas()))
        try:
            swarms.MCPManager(mcp_config={"command": sys.executable}).get_tools()
        except ImportError as error:
            print("extra" in str(error))
        """
    )
    assert printed == "0.5\n1.5 1\nTrue\n"


def test_a_toolset_is_used_without_reading_or_importing_its_tools(project):
    source = '''
        print("imported")

        def halve(n: int) -> float:
            """Halve a number."""
            return n / 2
        '''
    project.write({"app.py": source}).configure(sources=["app.py"], standalone=True).generate()
    printed = project.python(
        """
        import asyncio, inspect, json, sys
        from generated import tools
        from toolfreeze import ToolValidationError
        from toolfreeze.compat import baf, from_scratch, reactive_agents, swarms

        manager, agent = swarms.BaseTool(tools=tools), baf.Agent("a")
        reactive, book = reactive_agents.Tool(tools), from_scratch.FunctionTool(tools)
        storage, loader = swarms.ToolStorage(tools=tools), swarms.DynamicToolLoader(tools)
        inspect.signature = None
        [loaded] = agent.load_tools(tools)
        manager.convert_funcs_into_tools()
        loader.load(["halve"])
        shown = manager.multiple_functions_to_dict(tools), loader.schemas()[1:]
        shown += [reactive.tool_definition], [book.tool_definition]
        print(all(each == tools.schemas("openai") for each in shown))
        print(json.dumps([
            manager.execute_tool_by_name("halve", '{"n": 1}'),
            storage.get_tool("halve")(3),
            loaded.call({"n": 5}),
            asyncio.run(reactive.use({"n": 7})),
            asyncio.run(book(None, n=9)),
        ]))
        try:
            manager.execute_tool_by_name("halve", "{}")
        except ToolValidationError:
            print(sorted({"libcst", "black", "jinja2", "mcp"} & sys.modules.keys()))
        """
    )
    assert printed.splitlines() == [
        "True",
        "imported",
        json.dumps([0.5, 1.5, "2.5", 3.5, 4.5]),
        "[]",
    ]
