/* Takes the arguments of an event apart, in the preprocessor. */
#ifndef TRAZA_PRIVATE_FIELDS_H
#define TRAZA_PRIVATE_FIELDS_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): parsing puts them round every value. */

#define TRAZA_JOIN_(a, b) TRAZA_JOIN_NOW_(a, b)
#define TRAZA_JOIN_NOW_(a, b) a##b
#define TRAZA_QUOTE_(x) TRAZA_QUOTE_NOW_(x)
#define TRAZA_QUOTE_NOW_(...) #__VA_ARGS__
#define TRAZA_OPEN_(...) __VA_ARGS__
#define TRAZA_CALL_(macro, ...) macro(__VA_ARGS__)

/*
 * An event may be called `errno` or `DEBUG`, so its name must never be expanded. Pasting 000 to it
 * sees to that, and this gives "000name". After a backslash, the assembler reads the zeros as the
 * NUL that ends the provider.
 */
#define TRAZA_NAME_(name, ...) #name

/*
 * Every field becomes (form, "name or text", value, length or labels). How it was written shows in
 * its ninth argument, if it starts with a parenthesis: one argument is an expression, more are a
 * name and an expression (which may have commas), and TRAZA_FIELD_ puts its own mark there.
 */
#define TRAZA_FIELD_(...) (~, ~, ~, ~, ~, ~, ~, ~, TRAZA_FROM_MACRO_, __VA_ARGS__)
#define TRAZA_NINTH_(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define TRAZA_SECOND_(...) TRAZA_SECOND_NOW_(__VA_ARGS__)
#define TRAZA_SECOND_NOW_(a, second, ...) second
#define TRAZA_LOOK_(...) ~, TRAZA_NINTH_(__VA_ARGS__, \
	TRAZA_FROM_PAIR_, TRAZA_FROM_PAIR_, TRAZA_FROM_PAIR_, TRAZA_FROM_PAIR_, TRAZA_FROM_PAIR_, \
	TRAZA_FROM_PAIR_, TRAZA_FROM_PAIR_, TRAZA_FROM_VALUE_, ~),
#define TRAZA_FROM_VALUE_(field) (VALUE_, #field, (field), 0)
#define TRAZA_FROM_PAIR_(field) TRAZA_PAIR_ field
#define TRAZA_PAIR_(name, ...) (NAMED_, #name, (__VA_ARGS__), 0)
#define TRAZA_FROM_MACRO_(field) TRAZA_UNMARK_ field
#define TRAZA_UNMARK_(a, b, c, d, e, f, g, h, mark, ...) (__VA_ARGS__)
#define TRAZA_PARSE_(i, field) , TRAZA_SECOND_(TRAZA_LOOK_ field, TRAZA_FROM_VALUE_, ~)(field)

/* Takes the event's name and its fields. Gives the number of fields, or 17 for too many. */
#define TRAZA_COUNT_(...) TRAZA_COUNT_NOW_(__VA_ARGS__, 17, 17, 17, 17, 17, 17, 17, 17, 17, 17, \
	17, 17, 17, 17, 17, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define TRAZA_COUNT_NOW_(name, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, \
	a16, b1, b2, b3, b4, b5, b6, b7, b8, b9, b10, b11, b12, b13, b14, b15, b16, count, ...) count

/* Takes the same. Gives op(index, field) for each field. */
#define TRAZA_EACH_(op, ...) \
	TRAZA_JOIN_(TRAZA_JOIN_(TRAZA_EACH_, TRAZA_COUNT_(__VA_ARGS__)), _)(op, __VA_ARGS__)
#define TRAZA_EACH_0_(op, name)
#define TRAZA_EACH_1_(op, name, a) TRAZA_EACH_0_(op, name) op(0, a)
#define TRAZA_EACH_2_(op, name, a, b) TRAZA_EACH_1_(op, name, a) op(1, b)
#define TRAZA_EACH_3_(op, name, a, b, c) TRAZA_EACH_2_(op, name, a, b) op(2, c)
#define TRAZA_EACH_4_(op, name, a, b, c, d) TRAZA_EACH_3_(op, name, a, b, c) op(3, d)
#define TRAZA_EACH_5_(op, name, a, b, c, d, e) TRAZA_EACH_4_(op, name, a, b, c, d) op(4, e)
#define TRAZA_EACH_6_(op, name, a, b, c, d, e, f) TRAZA_EACH_5_(op, name, a, b, c, d, e) op(5, f)
#define TRAZA_EACH_7_(op, name, a, b, c, d, e, f, g) \
	TRAZA_EACH_6_(op, name, a, b, c, d, e, f) op(6, g)
#define TRAZA_EACH_8_(op, name, a, b, c, d, e, f, g, h) \
	TRAZA_EACH_7_(op, name, a, b, c, d, e, f, g) op(7, h)
#define TRAZA_EACH_9_(op, name, a, b, c, d, e, f, g, h, i) \
	TRAZA_EACH_8_(op, name, a, b, c, d, e, f, g, h) op(8, i)
#define TRAZA_EACH_10_(op, name, a, b, c, d, e, f, g, h, i, j) \
	TRAZA_EACH_9_(op, name, a, b, c, d, e, f, g, h, i) op(9, j)
#define TRAZA_EACH_11_(op, name, a, b, c, d, e, f, g, h, i, j, k) \
	TRAZA_EACH_10_(op, name, a, b, c, d, e, f, g, h, i, j) op(10, k)
#define TRAZA_EACH_12_(op, name, a, b, c, d, e, f, g, h, i, j, k, l) \
	TRAZA_EACH_11_(op, name, a, b, c, d, e, f, g, h, i, j, k) op(11, l)
#define TRAZA_EACH_13_(op, name, a, b, c, d, e, f, g, h, i, j, k, l, m) \
	TRAZA_EACH_12_(op, name, a, b, c, d, e, f, g, h, i, j, k, l) op(12, m)
#define TRAZA_EACH_14_(op, name, a, b, c, d, e, f, g, h, i, j, k, l, m, n) \
	TRAZA_EACH_13_(op, name, a, b, c, d, e, f, g, h, i, j, k, l, m) op(13, n)
#define TRAZA_EACH_15_(op, name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o) \
	TRAZA_EACH_14_(op, name, a, b, c, d, e, f, g, h, i, j, k, l, m, n) op(14, o)
#define TRAZA_EACH_16_(op, name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) \
	TRAZA_EACH_15_(op, name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o) op(15, p)
#define TRAZA_EACH_17_(op, ...)

/* Takes the same. Gives a list for TRAZA_EACH_, of parsed fields. */
#define TRAZA_PARSED_(...) ~ TRAZA_EACH_(TRAZA_PARSE_, __VA_ARGS__)

/* Gives step_FORM_(index, "name or text", value, length or labels) for a parsed field. */
#define TRAZA_BY_FORM_(step, i, field) TRAZA_CALL_(TRAZA_BY_FORM_NOW_, step, i, TRAZA_OPEN_ field)
#define TRAZA_BY_FORM_NOW_(step, i, form, text, value, more) step##form(i, text, value, more)

/* For TRAZA_EACH_: the start of a comma expression that has all parts of each field. */
#define TRAZA_MENTION_(i, field) TRAZA_MENTION_NOW_ field
#define TRAZA_MENTION_NOW_(form, text, value, more) (void)value, (void)more,

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
