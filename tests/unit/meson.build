cmocka = dependency('cmocka', required: get_option('unit_tests'))
if not cmocka.found()
  subdir_done()
endif

# NAME, for test_NAME.c, and what it links.
unit_tests = {
  'base': [base_dep],
  'kevents': [kernel_dep],
  'locks': [analysis_dep],
  'metadata': [ctf_dep],
  'options': [base_dep, declare_dependency(sources: files('../../src/cli/options.c'))],
  'reading': [output_dep],
  'pool': [base_dep, pool_dep],
  'probes': [kernel_dep],
  'rings': [record_dep],
  'select': [select_dep],
  'states': [analysis_dep],
}

foreach name, dependencies : unit_tests
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    dependencies: [cmocka, threads, dependencies],
    build_by_default: false,
  )
  test(name, program, timeout: 120)
endforeach
