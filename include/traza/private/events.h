/* What the macros of traza.h expand to: test the gate, evaluate the fields, and pass them on. */
#ifndef TRAZA_PRIVATE_EVENTS_H
#define TRAZA_PRIVATE_EVENTS_H

#include <errno.h>

#include "abi.h"
#include "fields.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): parsing puts them round every value. */

#define TRAZA_TYPE_INTEGER_(is_signed, size) (((is_signed) ? TRAZA_TYPE_I8 : TRAZA_TYPE_U8) + \
	((size) > 1) + ((size) > 2) + ((size) > 4))
#define TRAZA_TYPE_POINTER_ (TRAZA_TYPE_HEX | TRAZA_TYPE_INTEGER_(0, __SIZEOF_POINTER__))

#ifdef __cplusplus
#include "types_cxx.h"
#define TRAZA_CONSTANT_(name, value) __attribute__((__unused__)) constexpr int name = (value);
#else
#include "types_c.h"
#define TRAZA_CONSTANT_(name, value) enum { name = (value) };
#endif

#if !defined(__LP64__) || defined(TRAZA_NO_ASM) || \
	(defined(__clang__) ? __clang_major__ < 13 : __GNUC__ < 11)
#include "site_plain.h"
#elif defined(__x86_64__) && !defined(__code_model_large__)
#include "site_x86_64.h"
#elif defined(__AARCH64EL__) && !defined(__AARCH64_CMODEL_LARGE__)
#include "site_arm64.h"
#else
#include "site_plain.h"
#endif

/* Step one, for each field: traza_code_I_, its type, or an error that names the field. */

#define TRAZA_DECLARE_(i, field) TRAZA_BY_FORM_(TRAZA_DECLARE_, i, field)
#define TRAZA_DECLARE_AS_(i, code, text, complaint) \
	TRAZA_CONSTANT_(traza_code_##i##_, code) \
	TRAZA_ASSERT_(traza_code_##i##_ != 0, "traza: the field `" text "` " complaint);

/* The integer that a code holds, or 0. */
#define TRAZA_AS_INTEGER_(code) ( \
	(code) == TRAZA_TYPE_CHAR ? TRAZA_TYPE_INTEGER_('\377' < 1, 1) : \
	(code) == TRAZA_TYPE_BOOL ? TRAZA_TYPE_U8 : \
	(code) == TRAZA_TYPE_STRING ? TRAZA_TYPE_POINTER_ : \
	((code) & TRAZA_TYPE_BASE) <= TRAZA_TYPE_U64 ? (code) : 0)
#define TRAZA_MARKED_(code, mark) ((code) != 0 ? (code) | (mark) : 0)

#define TRAZA_DECLARE_VALUE_(i, text, value, more) TRAZA_LEARN_(i, value) TRAZA_ROOM_(i) \
	TRAZA_DECLARE_AS_(i, traza_plain_##i##_, text, \
		"is not an integer, bool, char, float, double, string or pointer")
#define TRAZA_DECLARE_NAMED_ TRAZA_DECLARE_VALUE_
#define TRAZA_DECLARE_HEX_(i, text, value, more) TRAZA_LEARN_(i, value) TRAZA_ROOM_(i) \
	TRAZA_CONSTANT_(traza_whole_##i##_, TRAZA_AS_INTEGER_(traza_plain_##i##_)) \
	TRAZA_DECLARE_AS_(i, TRAZA_MARKED_(traza_whole_##i##_ + \
		(TRAZA_IS_SIGNED_CODE_(traza_whole_##i##_) ? 4 : 0), TRAZA_TYPE_HEX), text, \
		"is not an integer or a pointer, as TRAZA_HEX needs")
#define TRAZA_DECLARE_ENUM_(i, text, value, labels) TRAZA_LEARN_(i, value) TRAZA_ROOM_(i) \
	TRAZA_CONSTANT_(traza_whole_##i##_, TRAZA_AS_INTEGER_(traza_plain_##i##_)) \
	TRAZA_DECLARE_AS_(i, traza_whole_##i##_ & TRAZA_TYPE_HEX ? 0 : \
		TRAZA_MARKED_(traza_whole_##i##_, TRAZA_TYPE_ENUM), text, \
		"is not an integer, as TRAZA_ENUM needs") \
	TRAZA_ASSERT_(sizeof(labels) >= sizeof(labels[0]) && \
		      (sizeof(labels[0]) == sizeof(struct traza_label) || \
		       sizeof(labels[0]) == 2 * sizeof(void *)), \
		"traza: the labels of the field `" text "` are not an array of struct traza_label");
#define TRAZA_DECLARE_ARRAY_(i, text, pointer, count) TRAZA_LEARN_ELEMENT_(i, pointer) \
	TRAZA_DECLARE_AS_(i, TRAZA_MARKED_( \
		traza_plain_##i##_ == TRAZA_TYPE_CHAR ? TRAZA_AS_INTEGER_(TRAZA_TYPE_CHAR) : \
		(traza_plain_##i##_ & TRAZA_TYPE_BASE) < TRAZA_TYPE_STRING && \
		!traza_row_##i##_ ? traza_plain_##i##_ : 0, TRAZA_TYPE_ARRAY), text, \
		"is not an array of numbers, bools or pointers, as TRAZA_ARRAY needs") \
	TRAZA_CHECK_LENGTH_(i##n, text, count)
#define TRAZA_DECLARE_TEXT_(...) TRAZA_DECLARE_RUN_(TRAZA_TYPE_TEXT, __VA_ARGS__)
#define TRAZA_DECLARE_BYTES_(...) TRAZA_DECLARE_RUN_(TRAZA_TYPE_BYTES, __VA_ARGS__)
#define TRAZA_DECLARE_RUN_(code, i, text, pointer, length) TRAZA_LEARN_(i, pointer) \
	TRAZA_DECLARE_AS_(i, TRAZA_AS_INTEGER_(traza_plain_##i##_) & TRAZA_TYPE_HEX ? code : 0, \
		text, "is not a pointer and a length") \
	TRAZA_CHECK_LENGTH_(i##n, text, length)
#define TRAZA_CHECK_LENGTH_(i, text, length) TRAZA_LEARN_(i, length) \
	TRAZA_ASSERT_(traza_plain_##i##_ != 0 && traza_plain_##i##_ <= TRAZA_TYPE_CHAR, \
		"traza: the length of the field `" text "` is not an integer");

/* Step two: constants that describe the whole event. */

#define TRAZA_IS_SIGNED_CODE_(code) \
	(((code) & ~TRAZA_TYPE_ENUM) >= TRAZA_TYPE_I8 && ((code) & ~TRAZA_TYPE_ENUM) <= TRAZA_TYPE_I64)
#define TRAZA_SIGN_(i, field) | (TRAZA_IS_SIGNED_CODE_(traza_code_##i##_) ? 1 << i : 0)
#define TRAZA_FORMS_(i, field) | ((traza_code_##i##_ & TRAZA_TYPE_BASE) >= TRAZA_TYPE_TEXT ? \
	TRAZA_TYPE_ARRAY : traza_code_##i##_)
#define TRAZA_PACK_(four, i) | (i / 4 == four ? traza_code_##i##_ << i % 4 * 8 : 0)
#define TRAZA_PACK_0_(i, field) TRAZA_PACK_(0, i)
#define TRAZA_PACK_1_(i, field) TRAZA_PACK_(1, i)
#define TRAZA_PACK_2_(i, field) TRAZA_PACK_(2, i)
#define TRAZA_PACK_3_(i, field) TRAZA_PACK_(3, i)
#define TRAZA_TEXT_OF_(i, field) "\0" TRAZA_TEXT_OF_NOW_ field
#define TRAZA_TEXT_OF_NOW_(form, text, value, more) \
	TRAZA_SECOND_(TRAZA_UNNAMED_##form, "=", ~) text
#define TRAZA_UNNAMED_VALUE_ ~, ""

#define TRAZA_DESCRIBE_(...) \
	TRAZA_EACH_(TRAZA_DECLARE_, __VA_ARGS__) \
	TRAZA_CONSTANT_(traza_count_, TRAZA_COUNT_(__VA_ARGS__)) \
	TRAZA_CONSTANT_(traza_signs_, 0 TRAZA_EACH_(TRAZA_SIGN_, __VA_ARGS__)) \
	TRAZA_CONSTANT_(traza_forms_, 0 TRAZA_EACH_(TRAZA_FORMS_, __VA_ARGS__)) \
	TRAZA_CONSTANT_(traza_types_0_, 0 TRAZA_EACH_(TRAZA_PACK_0_, __VA_ARGS__)) \
	TRAZA_CONSTANT_(traza_types_1_, 0 TRAZA_EACH_(TRAZA_PACK_1_, __VA_ARGS__)) \
	TRAZA_CONSTANT_(traza_types_2_, 0 TRAZA_EACH_(TRAZA_PACK_2_, __VA_ARGS__)) \
	TRAZA_CONSTANT_(traza_types_3_, 0 TRAZA_EACH_(TRAZA_PACK_3_, __VA_ARGS__))

/* Step three: whether this site is wanted. The library is asked once in each generation. */

#define TRAZA_LABELS_(i, field) TRAZA_BY_FORM_(TRAZA_LABELS_, i, field)
#define TRAZA_LABELS_VALUE_(...)
#define TRAZA_LABELS_NAMED_(...)
#define TRAZA_LABELS_HEX_(...)
#define TRAZA_LABELS_TEXT_(...)
#define TRAZA_LABELS_BYTES_(...)
#define TRAZA_LABELS_ARRAY_(...)
#define TRAZA_LABELS_ENUM_(i, text, value, labels) \
	traza_labels_[i].items = labels; \
	traza_labels_[i].size = sizeof(labels[0]); \
	traza_labels_[i].count = sizeof(labels) / (sizeof(labels[0]));

#define TRAZA_WANTED_(...) ( \
	__builtin_expect(__atomic_load_n(&traza_site_->state, __ATOMIC_ACQUIRE) == \
			 TRAZA_CAST_(uint32_t, traza_now_), 1) || \
	__extension__({ \
		struct traza_labels traza_labels_[ \
			traza_forms_ & TRAZA_TYPE_ENUM ? traza_count_ : 1] TRAZA_ZEROED_; \
		TRAZA_EACH_(TRAZA_LABELS_, __VA_ARGS__) \
		traza_site_resolve(traza_site_, \
				   traza_forms_ & TRAZA_TYPE_ENUM ? traza_labels_ : TRAZA_NULL_); \
	}))

/* Step four: the values. It is all one expression, so that temporaries outlive the call. */

#define TRAZA_PUT_(i, field) TRAZA_BY_FORM_(TRAZA_PUT_, i, field),
#define TRAZA_PUT_VALUE_(i, text, value, more) TRAZA_STORE_(i, value)
#define TRAZA_PUT_NAMED_ TRAZA_PUT_VALUE_
#define TRAZA_PUT_HEX_ TRAZA_PUT_VALUE_
#define TRAZA_PUT_ENUM_ TRAZA_PUT_VALUE_
#define TRAZA_PUT_TEXT_(i, text, pointer, length) TRAZA_STORE_ADDRESS_(i, pointer), \
	(void)(traza_values_[traza_count_ + i] = TRAZA_CAST_(uint64_t, length))
#define TRAZA_PUT_BYTES_ TRAZA_PUT_TEXT_
#define TRAZA_PUT_ARRAY_ TRAZA_PUT_TEXT_

/*
 * errno need not be saved where no field has a side effect. gcc sees that by itself. To clang, an
 * expression that ends in a constant is constant exactly then.
 */
#ifdef __clang__
#define TRAZA_MAY_SPOIL_ERRNO_(...) \
	!__builtin_constant_p((TRAZA_EACH_(TRAZA_MENTION_, __VA_ARGS__) 1))
#else
#define TRAZA_MAY_SPOIL_ERRNO_(...) 1
#endif

#define TRAZA_FIRE_(provider, name, suffix, call, ...) \
	const int traza_saves_ = TRAZA_MAY_SPOIL_ERRNO_(__VA_ARGS__); \
	int traza_errno_ = traza_saves_ ? errno : 0; \
	uint64_t traza_values_[traza_count_ == 0 ? 1 : \
		traza_forms_ & TRAZA_TYPE_ARRAY ? 2 * traza_count_ : traza_count_] TRAZA_ZEROED_; \
	(void)(TRAZA_NO_VALUE_, TRAZA_EACH_(TRAZA_PUT_, __VA_ARGS__) \
	       (void)(traza_saves_ ? errno = traza_errno_ : 0), \
	       TRAZA_PROBE_(provider, name, suffix), call(traza_site_, traza_values_));
#define TRAZA_NO_VALUE_ (void)(traza_values_[0] = 0)

/* The macros themselves. */

#define TRAZA_CHECK_(level, provider, name, count) \
	TRAZA_ASSERT_(sizeof(provider) > sizeof("") && sizeof(name) > sizeof("000") && \
		      TRAZA_LACKS_(provider name, ':') && TRAZA_LACKS_(provider name, '-') && \
		      TRAZA_LACKS_(provider name, '.') && TRAZA_LACKS_(provider name, '"'), \
		      "traza: an event starts with two identifiers, as in traza_event(db, query)"); \
	TRAZA_ASSERT_((count) <= TRAZA_FIELDS_MAX, "traza: an event has at most 16 fields"); \
	TRAZA_ASSERT_((level) >= TRAZA_EMERG && (level) <= TRAZA_DEBUG, \
		      "traza: a level is a constant from TRAZA_EMERG to TRAZA_DEBUG"); \
	TRAZA_ASSERT_(TRAZA_UNLIKE_(provider, "kernel") && TRAZA_UNLIKE_(provider, "traza") && \
		      TRAZA_UNLIKE_(provider, "kprobe") && TRAZA_UNLIKE_(provider, "kretprobe") && \
		      TRAZA_UNLIKE_(provider, "uprobe") && TRAZA_UNLIKE_(provider, "uretprobe") && \
		      TRAZA_UNLIKE_(provider, "usdt"), "traza: the provider `" provider "` is reserved");
/* clang's C takes no pointer in a constant expression, except inside a call to a built-in. */
#define TRAZA_LACKS_(text, c) (__builtin_expect(!__builtin_strchr(text, c), 1) != 0)
#define TRAZA_UNLIKE_(a, b) (__builtin_strcmp(a, b) != 0)

#define TRAZA_EVENT_(kind, suffix, level, provider, name, typed, ...) __extension__({ \
	TRAZA_CHECK_(level, provider, name, TRAZA_COUNT_(__VA_ARGS__)) \
	TRAZA_HIT_(kind, level, provider, name, typed, suffix, TRAZA_NO_STUB_, traza_site_emit, \
		   TRAZA_PARSED_(__VA_ARGS__)) \
	(void)0; \
})

#define TRAZA_HIT_(kind, level, provider, name, typed, suffix, stub, call, ...) \
	if (TRAZA_RUNNING_) { \
		TRAZA_DESCRIBE_(__VA_ARGS__) \
		TRAZA_UNLESS_OFF_(provider, name, \
			TRAZA_SITE_(provider, name, \
				    provider "\0" typed TRAZA_EACH_(TRAZA_TEXT_OF_, __VA_ARGS__), \
				    kind, level, stub, "_end", 0), \
			if (TRAZA_WANTED_(__VA_ARGS__)) { \
				TRAZA_FIRE_(provider, name, suffix, call, __VA_ARGS__) \
			}) \
	}

struct traza_scope_ {
	struct traza_site *site; /* NULL if the begin did not fire */
	struct traza_begun begun;
};

#ifdef __cplusplus
extern "C++" TRAZA_INLINE_ constexpr
#else
extern __inline__ __attribute__((__gnu_inline__, __always_inline__))
#endif
void traza_scope_leave_(const struct traza_scope_ *scope)
{
	if (__builtin_expect(scope->site != TRAZA_NULL_, 0))
		traza_site_end(scope->site, scope->begun.takers, scope->begun.time);
}

/* gcc's C lets a goto jump past a cleanup's initialiser, but not past a variably modified type. */
#if defined(__cplusplus) || defined(__clang__)
#define TRAZA_NO_JUMP_(id)
#else
#define TRAZA_NO_JUMP_(id) \
	_Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"") \
	typedef __attribute__((__unused__)) \
		char (*TRAZA_JOIN_(traza_scope_cannot_be_jumped_over_, id))[((void)0, 1)]; \
	_Pragma("GCC diagnostic pop")
#endif

#define TRAZA_BEGIN_SCOPE_(site_, values) \
	(traza_opened_.begun = traza_site_begin(site_, values), traza_opened_.site = site_)

#define TRAZA_SCOPE_(id, provider, name, typed, ...) \
	TRAZA_NO_JUMP_(id) \
	__attribute__((__cleanup__(traza_scope_leave_), __unused__)) \
	struct traza_scope_ TRAZA_JOIN_(traza_scope_, id) = __extension__({ \
		struct traza_scope_ traza_opened_ = { TRAZA_NULL_, { 0, 0 } }; \
		TRAZA_CHECK_(TRAZA_INFO, provider, name, TRAZA_COUNT_(__VA_ARGS__)) \
		TRAZA_HIT_(TRAZA_SITE_SCOPE, TRAZA_INFO, provider, name, typed, "_begin", \
			   TRAZA_STUB_, TRAZA_BEGIN_SCOPE_, TRAZA_PARSED_(__VA_ARGS__)) \
		traza_opened_; \
	})

#define TRAZA_PRINTF_(provider, name, typed, ...) __extension__({ \
	TRAZA_CHECK_(TRAZA_INFO, provider, name, 1) \
	if (TRAZA_RUNNING_) { \
		TRAZA_DESCRIBE_(~, (VALUE_, "msg", (""), 0)) \
		TRAZA_UNLESS_OFF_(provider, name, \
			TRAZA_SITE_(provider, name, provider "\0" typed ",msg\0msg", \
				    TRAZA_SITE_EVENT, TRAZA_INFO, TRAZA_STUB_, "", 1), \
			if (TRAZA_WANTED_(~)) { \
				int traza_errno_ = errno; \
				traza_site_printf(traza_site_, __VA_ARGS__); \
				errno = traza_errno_; \
			}) \
	} \
	(void)0; \
})

#define TRAZA_ENABLED_(provider, name, typed) __extension__({ \
	int traza_on_ = 0; \
	if (TRAZA_RUNNING_) { \
		TRAZA_DESCRIBE_(~) \
		TRAZA_UNLESS_OFF_(provider, name, \
			TRAZA_SITE_(provider, name, provider "\0" typed, TRAZA_SITE_QUESTION, \
				    TRAZA_INFO, TRAZA_NO_STUB_, "", 0), \
			traza_on_ = TRAZA_WANTED_(~);) \
	} \
	traza_on_ != 0; \
})

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
