page_source = custom_target(
  'page-source',
  output: 'page.c',
  command: [find_program('../../scripts/embed-page'), page_missing] + page_files,
  capture: true,
)

view_deps = [control_dep, kernel_dep, output_dep, record_dep, threads, cc.find_library('m')]
view_lib = static_library(
  'traza-view',
  files(
    'api/call.c',
    'api/control.c',
    'api/events.c',
    'api/names.c',
    'api/occupants.c',
    'api/plots.c',
    'api/routes.c',
    'api/statistics.c',
    'api/timelines.c',
    'api/trace.c',
    'exhibit.c',
    'guard.c',
    'pager.c',
    'series.c',
    'server.c',
    'studio.c',
    'summary/atlas.c',
    'summary/build.c',
    'summary/cache.c',
    'summary/chart.c',
    'summary/format.c',
    'summary/kernel.c',
    'summary/march.c',
    'summary/quill.c',
    'summary/save.c',
    'summary/sketch.c',
    'summary/sweep.c',
    'viewer.c',
  ),
  page_source,
  dependencies: view_deps + [
    # Only its headers: server.c loads it.
    dependency('libmicrohttpd').partial_dependency(compile_args: true, includes: true),
  ],
)
view_dep = declare_dependency(link_with: view_lib, dependencies: view_deps)
