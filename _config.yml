title: "eesp: two papers on exact clustering, re-executed"
author: ""
copyright: ""
only_build_toc_files: true
exclude_patterns: [_build, executed, downloads, html]
bibtex_bibfiles: [references.bib]

# `eesp book` executes the chapters with papermill before it stages them.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, substitution]

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: eesp.tex

html:
  use_multitoc_numbering: false

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
    - eesp.book.extension
  config:
    autodoc_typehints: none
    autodoc_member_order: bysource
    bibtex_reference_style: author_year
    copybutton_prompt_text: '>>> |\.\.\. |\$ '
    copybutton_prompt_is_regexp: true
    copybutton_line_continuation_character: "\\"
    html_show_copyright: false
    html_copy_source: false
    myst_heading_anchors: 3
    # As fields, attributes lose their trailing underscores and have no anchors.
    napoleon_use_ivar: false
    napoleon_use_rtype: false
    nb_code_prompt_show: "Show the code"
    nb_code_prompt_hide: "Hide the code"
    numfig: false
    math_numfig: false
    html_theme_options:
      home_page_in_toc: true
      # With anything here, the menu button is dead on phones.
      navbar_persistent: []
      use_download_button: false
      footer_content_items: []
    latex_toplevel_sectioning: chapter
    latex_domain_indices: false
    latex_table_style: [booktabs]
    latex_elements:
      makeindex: ""
      printindex: ""
      papersize: a4paper
      sphinxsetup: hmargin=1.8cm
      extraclassoptions: openany,oneside
      preamble: |
        \usepackage{caption}
        \captionsetup{labelformat=empty}
        \setcounter{secnumdepth}{-1}
        \newenvironment{sphinxclassexhibit}{\scriptsize\setlength{\tabcolsep}{2.5pt}}{}
