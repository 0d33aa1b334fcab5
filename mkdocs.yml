site_name: covary
site_description: Models for variables that vary together
# Links then work when site/index.html is opened from the disk.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            extensions: [dataclasses, docs/api/members.py]

nav:
  - index.md
  - Fit:
      - bart.md
      - causal.md
      - sampler.md
      - boosting.md
      - regression.md
      - copulas.md
      - imputation.md
      - series.md
  - Understand:
      - dependence.md
      - selection.md
      - assessment.md
  - Connect:
      - plugins.md
      - ecosystem.md
      - clusters.md
  - R:
      - coming-from-r.md
      - r.md
      - stochtree.md
  - Reference:
      - mathematics.md
      - benchmarks.md
      - limits.md
      - file-format.md
      - architecture.md
      - API:
          - api/bart.md
          - api/sampler.md
          - api/boosting.md
          - api/regression.md
          - api/copulas.md
          - api/imputation.md
          - api/series.md
          - api/dependence.md
          - api/selection.md
          - api/assessment.md
          - api/running.md
          - api/r.md
          - api/r-packages.md
          - api/stochtree.md
