/* What C++ adds. It is compiled twice into one program, the second time with -DSECOND. */
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

extern "C" {
#include <traza.h>
}

inline void in_header(int from)
{
	traza_scope(cxx, inlined, from);
}

template <class T> void generic(const T &value)
{
	traza_event(cxx, generic, value);
}

struct Account {
	static const int limit = 5; /* It has no definition. */
	unsigned int flags : 3;

	explicit Account(int id) : flags(6)
	{
		traza_event(cxx, member, id, flags, limit);
	}
};

constexpr int twice(int n)
{
	traza_scope(cxx, constant, n);
	traza_event(cxx, within, n);
	traza_printf(cxx, said, "%d", n);
	return traza_enabled(cxx, within) ? n + n : 2 * n;
}

static_assert(twice(2) == 4);

void second();

#ifdef SECOND

void second()
{
	in_header(2);
	generic(2);
	Account{ 2 };
}

#else

enum class State : unsigned char {
	idle,
	busy
};

static const traza_label states[] = { { 0, "idle" }, { 1, "busy" } };
static const std::pair<State, const char *> own_states[] = { { State::busy, "BUSY" } };

static std::string made(char letter)
{
	return std::string(40, letter);
}

static void values()
{
	std::string text = "a string";
	std::string_view view = std::string_view(text).substr(2, 3);
	const std::string &reference = text;
	auto [first, other] = std::pair(1, 2.5);
	State state = State::busy;

	traza_event(cxx, texts, text, view, reference, (temporary, made('t')),
		    (pointer, made('p').c_str()), TRAZA_TEXT(part, made('q').data(), 2));
	traza_event(cxx, values, first, other, state, TRAZA_ENUM(label, state, states),
		    TRAZA_ENUM(own, state, own_states), (nothing, nullptr),
		    (commas, std::pair<int, int>(3, 4).second),
		    (called, [&] { return text.size(); }() > 1));
}

static void thrower(int depth)
{
	traza_scope(cxx, unwound, depth);

	if (depth == 1)
		throw std::runtime_error("out");
	thrower(depth + 1);
}

static int refuse()
{
	throw std::runtime_error("no value");
}

static void exceptions()
{
	try {
		thrower(0);
	} catch (const std::exception &error) {
		traza_event(cxx, caught, error.what());
	}
	try {
		traza_scope(cxx, never, refuse());
	} catch (const std::exception &error) {
		traza_event(cxx, caught, error.what());
	}
}

static const struct Early {
	Early()
	{
		traza_event(cxx, early);
	}
	~Early()
	{
		traza_event(cxx, late);
	}
} early;

int main(int argc, char **)
{
	int captured = 7;

	in_header(1);
	generic(1);
	generic(std::string("text"));
	Account{ 1 };
	second();
	[=](auto given) { traza_event(cxx, lambda, captured, given); }(0.5);
	values();
	exceptions();
	return twice(argc) - 2;
}

#endif
