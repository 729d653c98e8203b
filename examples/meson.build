foreach name : ['ctf_read', 'ctf_write']
  executable(name, name + '.c', include_directories: includes, link_with: libtraza_ctf_shared)
endforeach
