site_name: toolfreeze
strict: true
# So that the built site also works when it is opened from disk.
use_directory_urls: false

theme:
  name: readthedocs
  navigation_depth: 2

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

markdown_extensions:
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [codegen]
          options:
            # Source is read and never imported, so the build needs none of the frameworks.
            allow_inspection: false
            filters: public
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list
            # `Toolset.answer` documents the keywords that it takes as `**options`.
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}

nav:
  - Start:
      - index.md
      - tutorial.md
  - Guides:
      - guides/sdk.md
      - guides/framework.md
      - guides/mcp-server.md
      - guides/monorepo.md
      - guides/serverless.md
      - testing.md
  - Building:
      - writing-tools.md
      - migration.md
      - protections.md
      - record.md
      - output.md
      - stale-output.md
      - pre-commit.md
      - contract.md
      - verify.md
      - shipping.md
  - Running:
      - running.md
      - concurrency.md
      - policies.md
      - hooks.md
      - results.md
      - providers.md
      - schemas.md
      - agent-frameworks.md
      - search.md
      - builtins.md
      - compat.md
  - MCP:
      - mcp.md
      - front.md
      - mcp-client.md
  - Reference:
      - commands.md
      - settings.md
      - rules.md
      - api.md
      - performance.md
      - development.md
