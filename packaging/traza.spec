# git archive --prefix=traza-VERSION/ -o traza-VERSION.tar.gz HEAD; rpmbuild -tb traza-VERSION.tar.gz
#
# Dependencies have Fedora's names. Its macros are optional, so that any rpmbuild can run this.

%bcond_without check
# Where 32-bit programs can be linked, there is a lock library for them too.
%bcond_with locks32

# The stand-in has the sonames of liblttng-ust, and must never be offered in its place. The 32-bit
# lock library is loaded only into 32-bit programs, which bring their own libc.
%global __provides_exclude_from ^%{_libdir}/traza/
%global __requires_exclude_from ^%{_libdir}/traza/(standin/liblttng-|libtraza-locks32|by-class/)

%global unitdir %{_prefix}/lib/systemd/system
# Libraries that are loaded with dlopen() are required by their sonames.
%global bits %[%{__isa_bits} == 64 ? "()(64bit)" : ""]

Name:           traza
Version:        0.1.0
Release:        1%{?dist}
Summary:        Record what a program and its kernel did, and explain it
# The source is MIT. The command is linked statically with three files of libiberty:
#   cp-demangle.c    GPL 2 or later, with an exception that permits linking it into any program
#   rust-demangle.c  Library GPL 2 or later, with the same exception
#   safe-ctype.c     Library GPL 2 or later, with no exception
License:        MIT AND GPL-2.0-or-later WITH GCC-exception-2.0 AND LGPL-2.0-or-later WITH GCC-exception-2.0 AND LGPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
ExclusiveOS:    linux

BuildRequires:  /usr/bin/esbuild
BuildRequires:  binutils-devel
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  meson >= 1.0.0
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libbpf)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libtraceevent)
BuildRequires:  pkgconfig(lttng-ust)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  systemd-rpm-macros
%if %{with check}
BuildRequires:  pkgconfig(cmocka)
%endif
%if %{with locks32}
BuildRequires:  glibc-devel(x86-32)
BuildRequires:  libgcc(x86-32)
%endif

Requires:       libarchive.so.13%{bits}
Requires:       libdw.so.1%{bits}
Requires:       libmicrohttpd.so.12%{bits}
Requires:       libsqlite3.so.0%{bits}
Suggests:       xdg-utils
Provides:       bundled(libiberty)

%description
Traza is a tracer with no daemon and no kernel module. It records programs that
are instrumented with libtraza or LTTng-UST, the locks of any program, and the
kernel. Traces are in the Common Trace Format (CTF), and every lost event is
counted.

This package has the command, which also prints, measures, shows and exports
traces, and a flight recorder service that is not enabled.

%package -n libtraza
Summary:        Library that traces events from a C or C++ program
License:        MIT

%description -n libtraza
A program that is instrumented with libtraza can be recorded by the traza
command at any time. The library needs only libc, starts no thread and handles
no signal.

%package -n libtraza-devel
Summary:        Header, static library and build files of libtraza
License:        MIT
Requires:       libtraza%{?_isa} = %{version}-%{release}
Provides:       libtraza-static = %{version}-%{release}

%description -n libtraza-devel
What it takes to instrument a C or C++ program with libtraza.

%package -n libtraza-ctf
Summary:        Library that reads and writes CTF traces
License:        MIT
Requires:       libarchive.so.13%{bits}

%description -n libtraza-ctf
With libtraza-ctf a program reads traces in the Common Trace Format 1.8 and 2,
also from archives and when they are damaged, and writes traces of its own.

%package -n libtraza-ctf-devel
Summary:        Header, static library and build files of libtraza-ctf
License:        MIT
Requires:       libtraza-ctf%{?_isa} = %{version}-%{release}
Requires:       libtraza-devel%{?_isa} = %{version}-%{release}
Requires:       pkgconfig(json-c)
Provides:       libtraza-ctf-static = %{version}-%{release}

%description -n libtraza-ctf-devel
What it takes to build a C or C++ program with libtraza-ctf.

%prep
%setup -q

%build
%{?set_build_flags}
meson setup build --buildtype=plain --wrap-mode=nodownload --auto-features=enabled \
    --prefix=%{_prefix} --libdir=%{_libdir} --mandir=%{_mandir} \
    -Dunit_tests=%{?with_check:enabled}%{!?with_check:disabled}
ninja -C build %{?_smp_mflags}

%install
meson install -C build --no-rebuild --destdir %{buildroot}

%if %{with check}
%check
meson test -C build --print-errorlogs
%endif

%post
%{?systemd_post:%systemd_post traza-flight.service}

%preun
%{?systemd_preun:%systemd_preun traza-flight.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart traza-flight.service}

%files
%license LICENSE
%doc CONTRIBUTING.md README.md docs
%{_bindir}/*
%{_libdir}/traza/
%{_mandir}/man1/*
%{_datadir}/bash-completion/
%{_datadir}/fish/
%{_datadir}/zsh/
%{unitdir}/traza-flight.service

%files -n libtraza
%license LICENSE
%{_libdir}/libtraza.so.1*

%files -n libtraza-devel
%dir %{_includedir}/traza
%{_includedir}/traza.h
%{_includedir}/traza/private/
%{_libdir}/cmake/
%{_libdir}/libtraza.a
%{_libdir}/libtraza.so
%{_libdir}/pkgconfig/traza.pc

%files -n libtraza-ctf
%license LICENSE
%{_libdir}/libtraza-ctf.so.0*

%files -n libtraza-ctf-devel
%doc examples/ctf_read.c examples/ctf_write.c
%{_includedir}/traza/ctf.h
%{_libdir}/libtraza-ctf.a
%{_libdir}/libtraza-ctf.so
%{_libdir}/pkgconfig/traza-ctf.pc

%changelog
* Fri Dec 25 2026 Traza project <traza@example.org> - 0.1.0-1
- Package the command, the libraries and their development files.
