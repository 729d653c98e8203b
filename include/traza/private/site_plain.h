/* Sites in plain C, for targets without assembly. Each has a word of its own, and no SDT probe. */
#ifndef TRAZA_PRIVATE_SITE_PLAIN_H
#define TRAZA_PRIVATE_SITE_PLAIN_H

/* clang-format off */

/*
 * Compilers warn of a static variable in C's `inline` function, as each file may get a copy. Copies
 * of a site do no harm. gcc has no switch for the warning, but spares a system header.
 */
#if defined(__cplusplus)
#define TRAZA_MAY_BE_COPIED_
#define TRAZA_MAY_BE_COPIED_END_
#elif defined(__clang__)
#define TRAZA_MAY_BE_COPIED_ \
	_Pragma("clang diagnostic push") \
	_Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"")
#define TRAZA_MAY_BE_COPIED_END_ _Pragma("clang diagnostic pop")
#else
#pragma GCC system_header
#define TRAZA_MAY_BE_COPIED_
#define TRAZA_MAY_BE_COPIED_END_
#endif

struct traza_plain_site_ {
	struct traza_site site;
	struct traza_word word;
};

#define TRAZA_UNLESS_OFF_(provider, name, make, ...) \
	uint32_t traza_now_ = __atomic_load_n(traza_generation, __ATOMIC_RELAXED); \
	struct traza_plain_site_ *traza_both_ = make; \
	if (__builtin_expect(traza_now_ != \
			     __atomic_load_n(&traza_both_->word.state, __ATOMIC_RELAXED), 0)) { \
		struct traza_site *traza_site_ = &traza_both_->site; \
		__VA_ARGS__ \
	}

#define TRAZA_BYTES_OF_(four) \
	(four) & 0xff, (four) >> 8 & 0xff, (four) >> 16 & 0xff, (four) >> 24 & 0xff

#define TRAZA_SITE_(provider, name, text_, kind_, level_, stub, suffix, stub_arguments) \
	TRAZA_APART_(struct traza_plain_site_ *, traza_made_, \
		TRAZA_MAY_BE_COPIED_ \
		static struct { struct traza_plain_site_ both; char text[sizeof(text_)]; } \
		traza_static_ = { { { \
			{ TRAZA_SITE_MAGIC_HIGH, TRAZA_SITE_MAGIC_LOW }, 0, \
			sizeof(struct traza_plain_site_), { TRAZA_NULL_ }, \
			sizeof(struct traza_site), 0, kind_, level_, traza_count_, { 0 }, \
			{ TRAZA_BYTES_OF_(traza_types_0_), TRAZA_BYTES_OF_(traza_types_1_), \
			  TRAZA_BYTES_OF_(traza_types_2_), TRAZA_BYTES_OF_(traza_types_3_) } \
		}, { 0, 0, 0 } }, text_ }; \
		TRAZA_MAY_BE_COPIED_END_ \
		traza_made_ = &traza_static_.both)

#define TRAZA_PROBE_(provider, name, suffix) (void)traza_signs_

/* clang-format on */

#endif
