/* In C: the type code of an expression, and its value as a word. */
#ifndef TRAZA_PRIVATE_TYPES_C_H
#define TRAZA_PRIVATE_TYPES_C_H

/* clang-format off */

#define TRAZA_ASSERT_ _Static_assert
#define TRAZA_CAST_(type, value) ((type)(value))
#define TRAZA_NULL_ ((void *)0)
#define TRAZA_RUNNING_ 1
#define TRAZA_ZEROED_
#define TRAZA_APART_(type, name, ...) __extension__({ type name; __VA_ARGS__; name; })
#define TRAZA_APART_WITH_(values, ...) __extension__({ __VA_ARGS__; })

/*
 * _Generic cannot name the types that gcc gives to bit-fields, nor every pointer, so those go by
 * their class: 1 to 4 are kinds of integer, and 5 is a pointer.
 */
#define TRAZA_SOME_(T) (*(T *)0)
#define TRAZA_IS_POINTER_(T) (__builtin_classify_type(TRAZA_SOME_(T)) == 5)
#define TRAZA_IS_INTEGER_(T) \
	(__builtin_classify_type(TRAZA_SOME_(T)) <= 4 && sizeof(T) <= 8)
#define TRAZA_IS_SIGNED_(T) \
	((__typeof__(__builtin_choose_expr(TRAZA_IS_INTEGER_(T), TRAZA_SOME_(T), 0)))-1 < 1)
#define TRAZA_CODE_OF_(T) _Generic(TRAZA_SOME_(T), \
	_Bool: TRAZA_TYPE_BOOL, char: TRAZA_TYPE_CHAR, \
	float: TRAZA_TYPE_FLOAT, double: TRAZA_TYPE_DOUBLE, \
	char *: TRAZA_TYPE_STRING, const char *: TRAZA_TYPE_STRING, \
	default: TRAZA_IS_POINTER_(T) ? TRAZA_TYPE_POINTER_ : \
		 TRAZA_IS_INTEGER_(T) ? TRAZA_TYPE_INTEGER_(TRAZA_IS_SIGNED_(T), sizeof(T)) : 0)

/* Declares traza_plain_I_, the code of @value. The comma drops qualifiers and decays arrays. */
#define TRAZA_LEARN_(i, value) \
	typedef __typeof__(((void)0, value)) traza_type_##i##_; \
	enum { traza_plain_##i##_ = TRAZA_CODE_OF_(traza_type_##i##_) };

/* A row of a two-dimensional array decays to a pointer, but is none. */
#define TRAZA_IS_ELEMENT_(i, pointer) \
	__builtin_types_compatible_p(__typeof__(pointer[0]), traza_type_##i##_)

/* Macros, not functions: an inline function with external linkage may not call a static one. */
#define TRAZA_ADDRESS_(pointer) ((uint64_t)(uintptr_t)(pointer))
#define TRAZA_STORE_(i, value) __extension__({ \
	union { traza_type_##i##_ typed; uintptr_t address; uint32_t single; uint64_t wide; } \
		traza_bits_ = { value }; \
	traza_values_[i] = __builtin_choose_expr(TRAZA_IS_INTEGER_(traza_type_##i##_), \
		(uint64_t)__builtin_choose_expr(TRAZA_IS_INTEGER_(traza_type_##i##_), \
						traza_bits_.typed, 0), \
		traza_plain_##i##_ == TRAZA_TYPE_FLOAT ? traza_bits_.single : \
		traza_plain_##i##_ == TRAZA_TYPE_DOUBLE ? traza_bits_.wide : traza_bits_.address); \
})
#define TRAZA_STORE_ADDRESS_(i, pointer) __extension__({ \
	const volatile void *traza_pointer_ = pointer; \
	traza_values_[i] = TRAZA_ADDRESS_(traza_pointer_); \
})

/* clang-format on */

#endif
