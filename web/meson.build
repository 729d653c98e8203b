# The viewer's page, which src/view embeds. Without esbuild there is none, and `traza view` says so.
esbuild = find_program('esbuild', required: false)
page_files = []
page_missing = 'esbuild'

if esbuild.found()
  page_missing = ''
  page_files += files('index.html')
  foreach output, entry : {'page.js': 'src/main.ts', 'page.css': 'style/page.css'}
    page_files += custom_target(
      output,
      input: entry,
      output: output,
      depfile: output + '.d',
      command: [find_program('bundle'), esbuild, '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
      build_by_default: true,
    )
  endforeach
endif
