site_name: bayesmove
theme: readthedocs
markdown_extensions: [tables]
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            inherited_members: true
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - index.md
  - guide.md
  - reading.md
  - processing.md
  - models.md
  - animals.md
  - own-models.md
  - results.md
  - verdict.md
  - studies.md
  - clusters.md
  - findings.md
  - peers.md
  - benchmarks.md
  - api.md
  - development.md
