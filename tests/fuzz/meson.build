# NAME, for fuzz_NAME.c, and what it links. seeds.py may give it first inputs.
fuzzers = {
  'cfi': [declare_dependency(sources: '../../src/preload/cfi.c', include_directories: includes)],
  'control': [record_dep],
  'ctf2': [ctf_dep],
  'decoder': [ctf_dep],
  'filter': [select_dep],
  'gdb': [gdb_protocol_dep],
  'lttv': [base_dep, declare_dependency(sources: ltt_filter_sources)],
  'operands': [symbols_dep],
  'recover': [record_dep, ctf_dep],
  'symbols': [symbols_dep],
  'tsdl': [ctf_dep],
}

foreach name, dependencies : fuzzers
  if get_option('fuzzers')
    executable(
      'fuzz_' + name,
      'fuzz_' + name + '.c',
      dependencies: dependencies,
      link_args: '-fsanitize=fuzzer',
    )
  else # Compiled all the same, so that it keeps up with the code.
    static_library('fuzz_' + name, 'fuzz_' + name + '.c', dependencies: dependencies)
  endif
endforeach
