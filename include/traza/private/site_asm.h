/*
 * What sites and SDT probes have in common on every CPU that has them. Assembly makes their data,
 * in the COMDAT group of the enclosing function ("?"), since statics in inline functions and
 * templates are refused or get exported.
 */
#ifndef TRAZA_PRIVATE_SITE_ASM_H
#define TRAZA_PRIVATE_SITE_ASM_H

/* clang-format off */

/* `inline` tells the compiler that all this text is one short instruction. */
#define TRAZA_ASM_ __asm__ __volatile__ __inline__

#define TRAZA_WORD_(provider, name) "traza_word_" provider "_" name

/* One object of @size zero bytes in each module, however many files ask for it. */
#define TRAZA_ONCE_(symbol, section, flags, size) \
	".ifndef " symbol "\n" \
	".pushsection " section ",\"" flags "G\",@progbits," symbol ",comdat\n" \
	".weak " symbol "\n" \
	".hidden " symbol "\n" \
	".balign " size "\n" \
	symbol ": .zero " size "\n" \
	".size " symbol "," size "\n" \
	".popsection\n" \
	".endif\n"

/*
 * A probe: a nop, and the note that names it. Its arguments are the first 12 of the words that the
 * register @base points at. The retained section keeps --gc-sections from removing code that a note
 * still points at.
 */
#define TRAZA_NOP_(provider, name, suffix, base) \
	".Ltraza_nop%=: nop\n" \
	TRAZA_ONCE_("_.stapsdt.base", ".stapsdt.base", "a", "1") \
	".pushsection .note.stapsdt,\"?\",@note\n" \
	".balign 4\n" \
	".long 8, .Ltraza_noted%= - .Ltraza_note%=, 3\n" \
	".asciz \"stapsdt\"\n" \
	".Ltraza_note%=: .quad .Ltraza_nop%=, _.stapsdt.base, " TRAZA_WORD_(provider, name) " + 4\n" \
	".asciz \"" provider "\\" name suffix "\"\n" \
	".irp at,0,8,16,24,32,40,48,56,64,72,80,88\n" \
	".if \\at < 8 * %c[arguments]\n" \
	".if \\at\n.ascii \" \"\n.endif\n" \
	".if (%c[signs] >> (\\at / 8)) & 1\n.ascii \"-\"\n.endif\n" \
	".ascii \"8@" TRAZA_ADDRESS_(base, "\\at") "\"\n" \
	".endif\n" \
	".endr\n" \
	".byte 0\n" \
	".Ltraza_noted%=: .balign 4\n" \
	".popsection\n" \
	".pushsection .rodata.traza_probes,\"aR?\",@progbits\n" \
	".long .Ltraza_nop%= - ., _.stapsdt.base - .\n" \
	".popsection\n"

/* The end of a scope and traza_printf() fire their probe from the library, through a stub. */
#define TRAZA_NO_STUB_(provider, name, suffix) ".set .Ltraza_stub%=, .Ltraza_site%=\n"
#define TRAZA_STUB_(provider, name, suffix) \
	".pushsection .text.traza_probes,\"ax?\",@progbits\n" \
	TRAZA_STUB_START_(".Ltraza_stub%=") \
	TRAZA_NOP_(provider, name, suffix, TRAZA_FIRST_ARGUMENT_) \
	"ret\n" \
	".popsection\n"

/* A struct traza_site. @stub_arguments is the number of arguments of the stub's probe. */
#define TRAZA_SITE_(provider, name, text_, kind_, level_, stub, suffix, stub_arguments) \
	TRAZA_APART_(struct traza_site *, traza_made_, TRAZA_ASM_( \
		".pushsection .data.traza_sites,\"aw?\",@progbits\n" \
		".balign 8\n" \
		".Ltraza_site%=: .long " TRAZA_QUOTE_(TRAZA_SITE_MAGIC_HIGH) ", " \
			TRAZA_QUOTE_(TRAZA_SITE_MAGIC_LOW) ", 0\n" \
		".long " TRAZA_TEXT_OPERAND_ " - .Ltraza_site%=, 0, 0\n" \
		".long " TRAZA_WORD_(provider, name) " - .Ltraza_site%=\n" \
		".long .Ltraza_stub%= - .Ltraza_site%=\n" \
		".byte %c[kind], %c[level], %c[count], 0, 0, 0, 0, 0\n" \
		".long %c[t0], %c[t1], %c[t2], %c[t3]\n" \
		".popsection\n" \
		stub(provider, name, suffix) \
		TRAZA_TAKE_ADDRESS_(".Ltraza_site%=") \
		: "=r"(traza_made_) \
		: [text] TRAZA_SYMBOL_(text_), [kind] "n"(kind_), [level] "n"(level_), \
		  [count] "n"(traza_count_), [arguments] "n"(stub_arguments), [signs] "n"(0), \
		  [t0] "n"(traza_types_0_), [t1] "n"(traza_types_1_), \
		  [t2] "n"(traza_types_2_), [t3] "n"(traza_types_3_)))

/* clang-format on */

#endif
