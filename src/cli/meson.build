traza = executable(
  'traza',
  files(
    'cmd_export.c',
    'cmd_help.c',
    'cmd_list.c',
    'cmd_print.c',
    'cmd_stats.c',
    'cmd_record.c',
    'commands.c',
    'console.c',
    'destination.c',
    'help.c',
    'listing.c',
    'main.c',
    'manual.c',
    'options.c',
    'progress.c',
    'reading.c',
    'record_summary.c',
    'select_options.c',
    'signals.c',
    'type_names.c',
    'staging.c',
  ),
  dependencies: [
    base_dep,
    output_dep,
    record_dep,
    select_dep,
    symbols_dep,
    threads,
  ],
  install: true,
)

if meson.can_run_host_binaries()
  custom_target(
    'manual',
    output: 'man1',
    command: [traza, 'help', '--man', '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
endif
