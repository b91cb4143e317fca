site_name: mixlet
nav:
  - index.md
  - Guide:
      - choosing.md
      - estimators.md
      - targets.md
      - distributions.md
      - trust.md
      - explaining.md
      - export.md
      - networks.md
      - evidence.md
      - large-data.md
      - glossary.md
  - examples/README.md
  - api.md
  - benchmarks.md
  - Internals:
      - architecture.md
      - file-format.md
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            # The estimators' docstrings are put together at import.
            force_inspection: true
            inherited_members: true
            filters:
              - "!^_"
              - "!_request$"
              - "!^(get_metadata_routing|count|index)$"
              # What mixlet's own modules need of each other.
              - "!^(core|from_(parts|parameters|record)$|(record|packed|like_weights|maximize)$)"
              - "!^(activated|exported|distribution|prediction|moderated|squeeze|units|average)$"
              - "!^(target_rows|typical_targets|outputs_for|to_working|wrapped|standardised)$"
              - "!^(table|groups_of|mixture_of|holds|precise|log_scores)$"
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
