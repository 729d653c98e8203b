/* In C++: the type code of an expression, and its value as a word. */
#ifndef TRAZA_PRIVATE_TYPES_CXX_H
#define TRAZA_PRIVATE_TYPES_CXX_H

/* clang-format off */

extern "C++" {

#include <type_traits>

#define TRAZA_INLINE_ inline __attribute__((__always_inline__))

namespace traza_private_ {

template <int Code> struct coded { static constexpr int code = Code; };

/* std::string and std::string_view, known by their shape so that their headers are not needed. */
template <class T, class = void> struct is_text : std::false_type {};
template <class T> struct is_text<T, std::void_t<
	decltype(std::declval<const T &>().data()), decltype(std::declval<const T &>().size()),
	std::enable_if_t<std::is_same_v<typename T::traits_type::char_type, char>>>>
	: std::true_type {};

template <class T> constexpr int code_of()
{
	if constexpr (std::is_same_v<T, bool>)
		return TRAZA_TYPE_BOOL;
	else if constexpr (std::is_same_v<T, char>)
		return TRAZA_TYPE_CHAR;
	else if constexpr (std::is_same_v<T, float>)
		return TRAZA_TYPE_FLOAT;
	else if constexpr (std::is_same_v<T, double>)
		return TRAZA_TYPE_DOUBLE;
	else if constexpr (std::is_same_v<T, char *> || std::is_same_v<T, const char *>)
		return TRAZA_TYPE_STRING;
	else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>)
		return TRAZA_TYPE_POINTER_;
	else if constexpr (std::is_enum_v<T>)
		return code_of<std::underlying_type_t<T>>();
	else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8)
		return TRAZA_TYPE_INTEGER_(std::is_signed_v<T>, sizeof(T));
	else
		return is_text<T>::value ? TRAZA_TYPE_TEXT : 0;
}

/* Scalars go by value, which suits bit-fields, arrays, and constants that have no definition. */
template <class T> using if_scalar = std::enable_if_t<std::is_scalar_v<std::decay_t<T>>, int>;
template <class T> using if_object = std::enable_if_t<!std::is_scalar_v<std::decay_t<T>>, int>;

template <class T, if_scalar<T> = 0> coded<code_of<T>()> *learn(T) { return nullptr; }
template <class T, if_object<T> = 0> coded<code_of<T>()> *learn(const T &) { return nullptr; }

template <class T, if_scalar<T> = 0> TRAZA_INLINE_ void store(uint64_t *word, int, T value)
{
	if constexpr (std::is_same_v<T, float>) {
		uint32_t bits;

		__builtin_memcpy(&bits, &value, sizeof(bits));
		*word = bits;
	} else if constexpr (std::is_same_v<T, double>) {
		__builtin_memcpy(word, &value, sizeof(value));
	} else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
		*word = reinterpret_cast<uintptr_t>(value);
	} else if constexpr (code_of<T>() != 0) {
		*word = static_cast<uint64_t>(value);
	}
}

template <class T, if_object<T> = 0>
TRAZA_INLINE_ void store(uint64_t *word, int count, const T &text)
{
	if constexpr (is_text<T>::value) {
		word[0] = reinterpret_cast<uintptr_t>(text.size() ? text.data() : "");
		word[count] = text.size();
	}
}

TRAZA_INLINE_ uint64_t address(const volatile void *pointer)
{
	return reinterpret_cast<uintptr_t>(pointer);
}

template <class To, class From> TRAZA_INLINE_ constexpr To cast(From value)
{
	return static_cast<To>(value);
}

TRAZA_INLINE_ constexpr bool running() { return !__builtin_is_constant_evaluated(); }

} /* namespace traza_private_ */
} /* extern "C++" */

#define TRAZA_ASSERT_ static_assert
#define TRAZA_CAST_(type, value) ::traza_private_::cast<type>(value)
#define TRAZA_NULL_ nullptr

/*
 * A constexpr function may hold events, which fire when it is called at run time. It may not hold
 * assembly, statics or variables without a value, unless they stand apart in a lambda.
 */
#define TRAZA_RUNNING_ ::traza_private_::running()
#define TRAZA_ZEROED_ = {}
#define TRAZA_LAMBDA_ __attribute__((__always_inline__))
#define TRAZA_APART_(type, name, ...) [&]() TRAZA_LAMBDA_ { type name; __VA_ARGS__; return name; }()
#define TRAZA_APART_DO_(...) [&]() TRAZA_LAMBDA_ { __VA_ARGS__; }()

/* Declares traza_plain_I_, the code of @value. Not by decltype, which refuses a lambda in it. */
#define TRAZA_LEARN_(i, value) \
	__attribute__((__unused__)) auto *traza_type_##i##_ = \
		true ? nullptr : ::traza_private_::learn(value); \
	constexpr int traza_plain_##i##_ = std::remove_pointer_t<decltype(traza_type_##i##_)>::code;

/* A row of a two-dimensional array decays to a pointer, but is none. */
#define TRAZA_LEARN_ELEMENT_(i, pointer) TRAZA_LEARN_(i, pointer[0]) \
	constexpr bool traza_row_##i##_ = \
		std::is_array_v<std::remove_reference_t<decltype(pointer[0])>>;

#define TRAZA_ROOM_(i)
#define TRAZA_STORE_(i, value) ::traza_private_::store(traza_values_ + i, traza_count_, value)
#define TRAZA_STORE_ADDRESS_(i, pointer) (void)(traza_values_[i] = ::traza_private_::address(pointer))

/* clang-format on */

#endif
