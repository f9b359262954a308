"""The Claude Agent SDK."""

from .interface import Container, Factory, Framework
from .roles import effects, roles

_TOOL = roles(
    option="name description",
    hints="annotations",
    function="handler",
    parameter_types="input_schema",
)
_OPTIONS = roles(
    protection="can_use_tool disallowed_tools hooks permission_prompt_tool_name",
    # A tool that these do not allow needs the user's permission.
    server_protection="""allowed_tools ask_when_auto_mode_cannot_check permission_mode
    setting_sources settings""",
    # Its `tools` are the built-in ones, and its `sandbox` holds only shell commands.
    harmless="""add_dirs agents betas cli_path client_app continue_conversation cwd debug_stderr
    effort enable_file_checkpointing env extra_args fallback_model fork_session
    forward_subagent_text include_hook_events include_partial_messages load_timeout_ms
    max_budget_usd max_buffer_size max_thinking_tokens max_turns model output_format plugins resume
    resume_drops_turn resume_session_at sandbox session_id session_store session_store_flush skills
    stderr strict_mcp_config system_prompt task_budget thinking tools user verbatim_prompts
    wait_for_background_agents""",
    toolsets="mcp_servers",
)
_SDK_MCP_SERVER = roles(harmless="name version", tools="tools")

FRAMEWORK = Framework(
    packages=("claude_agent_sdk",),
    factories=(
        Factory("tool", _TOOL, "name description input_schema annotations", is_decorator=True),
        Factory("SdkMcpTool", _TOOL),
    ),
    containers=(
        Container("create_sdk_mcp_server", _SDK_MCP_SERVER, "name version tools"),
        Container("ClaudeAgentOptions", _OPTIONS),
    ),
    wrappers=effects(harmless="ClaudeSDKClient query"),
    convention="mapping",
    style="whole",
    providers=("mcp",),
)
