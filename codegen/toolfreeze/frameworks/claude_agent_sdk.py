"""The Claude Agent SDK."""

from .interface import Container, Factory, Framework
from .roles import Protection, Role, each, same_options

_TOOL: dict[str, Role] = {
    **same_options("name description"),
    "annotations": "hints",
    "handler": "function",
    "input_schema": "parameter-types",
}
_OPTIONS: dict[str, Role] = {
    **each(Protection(), "can_use_tool disallowed_tools hooks permission_prompt_tool_name"),
    # A tool that these do not allow needs the user's permission.
    **each(
        "server-protection",
        "allowed_tools ask_when_auto_mode_cannot_check permission_mode setting_sources settings",
    ),
    # Its `tools` are the built-in ones, and its `sandbox` holds only shell commands.
    **each(
        "harmless",
        """add_dirs agents betas cli_path client_app continue_conversation cwd debug_stderr effort
        enable_file_checkpointing env extra_args fallback_model fork_session forward_subagent_text
        include_hook_events include_partial_messages load_timeout_ms max_budget_usd max_buffer_size
        max_thinking_tokens max_turns model output_format plugins resume resume_drops_turn
        resume_session_at sandbox session_id session_store session_store_flush skills stderr
        strict_mcp_config system_prompt task_budget thinking tools user verbatim_prompts
        wait_for_background_agents""",
    ),
    "mcp_servers": "toolsets",
}

FRAMEWORK = Framework(
    packages=("claude_agent_sdk",),
    factories=(
        Factory(
            name="tool",
            keywords=_TOOL,
            is_decorator=True,
            positional=("name", "description", "input_schema", "annotations"),
        ),
        Factory(name="SdkMcpTool", keywords=_TOOL),
    ),
    containers=(
        Container(
            name="create_sdk_mcp_server",
            keywords={**each("harmless", "name version"), "tools": "tools"},
            positional=("name", "version", "tools"),
        ),
        Container(name="ClaudeAgentOptions", keywords=_OPTIONS),
    ),
    wrappers=each("harmless", "ClaudeSDKClient query"),
    convention="mapping",
    style="whole",
    providers=("mcp",),
    sends_output_schema=False,
)
