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
  - Write and call tools:
      - writing-tools.md
      - running.md
      - policies.md
      - results.md
      - providers.md
      - agent-frameworks.md
      - mcp.md
      - testing.md
      - shipping.md
  - Check tools:
      - migration.md
      - contract.md
      - pre-commit.md
      - verify.md
  - Extras:
      - front.md
      - mcp-client.md
      - search.md
      - builtins.md
      - compat.md
  - Reference:
      - commands.md
      - settings.md
      - output.md
      - rules.md
      - api.md
      - performance.md
      - development.md
