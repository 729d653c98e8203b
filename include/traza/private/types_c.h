/* In C: the type code of an expression, and its value as a word. */
#ifndef TRAZA_PRIVATE_TYPES_C_H
#define TRAZA_PRIVATE_TYPES_C_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): parsing puts them round every value. */

#define TRAZA_ASSERT_ _Static_assert
#define TRAZA_CAST_(type, value) ((type)(value))
#define TRAZA_NULL_ ((void *)0)
#define TRAZA_RUNNING_ 1
#define TRAZA_ZEROED_
#define TRAZA_APART_(type, name, ...) __extension__({ type name; __VA_ARGS__; name; })
#define TRAZA_APART_DO_(...) __extension__({ __VA_ARGS__; })

/*
 * _Generic cannot name the types that gcc gives to bit-fields, nor every pointer, so those go by
 * their class: 1 to 4 are kinds of integer, and 5 is a pointer. A float would be promoted, with a
 * warning, so a double stands in for it.
 */
#define TRAZA_SOME_(i) (*(traza_type_##i##_ *)0)
#define TRAZA_OR_ZERO_(i, value) __builtin_choose_expr(traza_integer_##i##_, value, 0)

/* Declares traza_plain_I_, the code of @value. The comma drops qualifiers and decays arrays. */
#define TRAZA_LEARN_(i, value) \
	typedef __typeof__(((void)0, value)) traza_type_##i##_; \
	enum { \
		traza_class_##i##_ = __builtin_classify_type( \
			_Generic(TRAZA_SOME_(i), float: 0.0, default: TRAZA_SOME_(i))), \
		traza_integer_##i##_ = traza_class_##i##_ <= 4 && sizeof(traza_type_##i##_) <= 8, \
		traza_plain_##i##_ = _Generic(TRAZA_SOME_(i), \
			_Bool: TRAZA_TYPE_BOOL, char: TRAZA_TYPE_CHAR, \
			float: TRAZA_TYPE_FLOAT, double: TRAZA_TYPE_DOUBLE, \
			char *: TRAZA_TYPE_STRING, const char *: TRAZA_TYPE_STRING, \
			default: traza_class_##i##_ == 5 ? TRAZA_TYPE_POINTER_ : \
				 traza_integer_##i##_ * TRAZA_TYPE_INTEGER_( \
					(__typeof__(TRAZA_OR_ZERO_(i, TRAZA_SOME_(i))))-1 < 1, \
					sizeof(traza_type_##i##_))) \
	};

/* A row of a two-dimensional array decays to a pointer, but is none. */
#define TRAZA_LEARN_ELEMENT_(i, pointer) TRAZA_LEARN_(i, pointer[0]) \
	typedef __typeof__(pointer[0]) traza_element_##i##_; \
	enum { traza_row_##i##_ = \
		!__builtin_types_compatible_p(traza_element_##i##_, traza_type_##i##_) };

/*
 * No function, since an inline function with external linkage may not call a static one. And no
 * statement, which would end the life of a temporary such as f().text or a compound literal.
 */
#define TRAZA_ROOM_(i) __attribute__((__unused__)) \
	union { traza_type_##i##_ typed; uint32_t narrow; uint64_t wide; } traza_bits_##i##_;
#define TRAZA_STORE_(i, value) (void)(traza_bits_##i##_.typed = value), \
	(void)(traza_values_[i] = __builtin_choose_expr(traza_integer_##i##_, \
		(uint64_t)TRAZA_OR_ZERO_(i, traza_bits_##i##_.typed), \
		__builtin_choose_expr(sizeof(traza_type_##i##_) == 4, \
				      traza_bits_##i##_.narrow, traza_bits_##i##_.wide)))
#define TRAZA_STORE_ADDRESS_(i, pointer) \
	(void)(traza_values_[i] = (uintptr_t)(const volatile void *)pointer)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
