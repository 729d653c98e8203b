output_lib = static_library(
  'traza-output',
  files(
    'answer_bars.c',
    'answer_json.c',
    'answer_prometheus.c',
    'answer_text.c',
    'clock.c',
    'events.c',
    'events_csv.c',
    'events_json.c',
    'events_text.c',
    'json.c',
    'locks_caveats.c',
    'locks_faults.c',
    'locks_json.c',
    'locks_text.c',
    'put.c',
    'render.c',
    'spool.c',
  ),
  dependencies: analysis_dep,
)
output_dep = declare_dependency(link_with: output_lib, dependencies: analysis_dep)
