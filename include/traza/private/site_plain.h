/* Sites in plain C, for targets without assembly. Each has a word of its own, and no SDT probe. */
#ifndef TRAZA_PRIVATE_SITE_PLAIN_H
#define TRAZA_PRIVATE_SITE_PLAIN_H

struct traza_plain_site_ {
	struct traza_site site;
	struct traza_word word;
};

/* clang-format off */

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
		static struct { struct traza_plain_site_ both; char text[sizeof(text_)]; } \
		traza_static_ = { { { \
			{ TRAZA_SITE_MAGIC_HIGH, TRAZA_SITE_MAGIC_LOW }, 0, \
			sizeof(struct traza_plain_site_), { TRAZA_NULL_ }, \
			sizeof(struct traza_site), 0, kind_, level_, traza_count_, { 0 }, \
			{ TRAZA_BYTES_OF_(traza_types_0_), TRAZA_BYTES_OF_(traza_types_1_), \
			  TRAZA_BYTES_OF_(traza_types_2_), TRAZA_BYTES_OF_(traza_types_3_) } \
		}, { 0, 0, 0 } }, text_ }; \
		traza_made_ = &traza_static_.both)

#define TRAZA_PROBE_(provider, name, suffix) (void)traza_signs_

/* clang-format on */

#endif
