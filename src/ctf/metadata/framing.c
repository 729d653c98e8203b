/* Tells the versions of CTF apart, and takes the text out of packetised metadata. */
#include "ctf/metadata.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "ctf/metadata/draft.h"

#define METADATA_MAGIC UINT32_C(0x75D11D57)
#define RECORD_SEPARATOR '\x1E'

/* Offsets in a packet's header. */
enum {
	AT_UUID = 4,
	AT_CONTENT_BITS = 24,
	AT_TOTAL_BITS = 28,
	AT_COMPRESSION = 32,
	AT_ENCRYPTION = 33,
	AT_CHECKSUM_SCHEME = 34,
	AT_MAJOR = 35,
	AT_MINOR = 36,
	HEADER_BYTES_1 = 37,
	AT_HEADER_BITS = 40,
	HEADER_BYTES_2 = 44,
};

struct span {
	const char *bytes;
	size_t length;
};

static uint32_t load32(const char *at, bool big_endian)
{
	uint32_t value = 0;

	for (int i = 0; i < 4; i++)
		value = value << 8 | (unsigned char)at[big_endian ? i : 3 - i];
	return value;
}

static bool is_packet(struct span span)
{
	return span.length >= 4 && (load32(span.bytes, true) == METADATA_MAGIC ||
				    load32(span.bytes, false) == METADATA_MAGIC);
}

static bool starts_with(struct span span, const char *prefix)
{
	return span.length >= strlen(prefix) && memcmp(span.bytes, prefix, strlen(prefix)) == 0;
}

static struct span after(struct span span, size_t count)
{
	return (struct span){ span.bytes + count, span.length - count };
}

static struct span without_byte_order_mark(struct span span)
{
	return starts_with(span, "\xEF\xBB\xBF") ? after(span, 3) : span;
}

static struct span without_blanks(struct span span)
{
	while (span.length && span.bytes[0] && strchr(" \t\r\n", span.bytes[0]))
		span = after(span, 1);
	return span;
}

/* Some producers write the NUL of a C string, and a crash can leave zeros at the end of a file. */
static struct span without_final_zeros(struct span span)
{
	while (span.length && !span.bytes[span.length - 1])
		span.length--;
	return span;
}

bool traza_metadata_sniff(const void *bytes, size_t length)
{
	struct span span = { bytes, length };
	struct span text = without_blanks(without_byte_order_mark(span));

	return is_packet(span) || starts_with(text, "\x1E") || starts_with(text, "/* CTF");
}

/* Returns what is wrong with the fixed part of a header, or NULL. */
static const char *header_fault(struct span packet, const char *first)
{
	const char *at = packet.bytes;

	if (memcmp(at, first, 4) != 0)
		return "it does not start with the magic number";
	if (at[AT_COMPRESSION] || at[AT_ENCRYPTION] || at[AT_CHECKSUM_SCHEME])
		return "it is compressed, encrypted or checksummed, which CTF leaves undefined";
	if (!(at[AT_MAJOR] == 1 && at[AT_MINOR] == 8) && !(at[AT_MAJOR] == 2 && at[AT_MINOR] == 0))
		return "its version is neither 1.8 nor 2.0";
	if (at[AT_MAJOR] != first[AT_MAJOR])
		return "its version is not the first packet's";
	if (memcmp(at + AT_UUID, first + AT_UUID, TRAZA_UUID_BYTES) != 0)
		return "its UUID is not the first packet's";
	if (at[AT_MAJOR] == 2 && packet.length < HEADER_BYTES_2)
		return "the file is cut short in its header";
	return NULL;
}

/* Appends the text of the packet that starts *@rest, and steps past it. Returns a fault or NULL. */
static const char *take_packet(struct span *rest, const char *first, struct traza_text *text)
{
	const char *fault = header_fault(*rest, first);

	if (fault)
		return fault;

	bool big_endian = load32(first, true) == METADATA_MAGIC;
	uint32_t content = load32(rest->bytes + AT_CONTENT_BITS, big_endian);
	uint32_t total = load32(rest->bytes + AT_TOTAL_BITS, big_endian);
	size_t header = first[AT_MAJOR] == 2 ? HEADER_BYTES_2 : HEADER_BYTES_1;

	if (header == HEADER_BYTES_2 &&
	    load32(rest->bytes + AT_HEADER_BITS, big_endian) != HEADER_BYTES_2 * 8)
		return "its header size is not 352 bits";
	if (content % 8 || total % 8)
		return "its sizes are not whole bytes";
	if (content / 8 < header)
		return "its content size is below the size of its header";
	if (content > total)
		return "its content size is above its total size";
	if (content / 8 > rest->length)
		return "the file is cut short in its text";
	traza_text_append(text, rest->bytes + header, content / 8 - header);
	*rest = after(*rest, MIN(total / 8, rest->length));
	return NULL;
}

static struct traza_error *unpack(const struct traza_draft *draft, struct span file,
				  struct traza_text *text)
{
	const char *end = file.bytes + without_final_zeros(file).length;
	struct span rest = file;

	if (file.length < HEADER_BYTES_1)
		return traza_draft_error(draft, 0,
					 "the file is cut short in its first packet header");
	/* Less than a header after the last packet is a stray byte, such as an editor's line feed.
	 */
	while (rest.length >= HEADER_BYTES_1 && rest.bytes < end) {
		const char *fault = take_packet(&rest, file.bytes, text);

		if (fault)
			return traza_draft_error(draft, 0, "packet at byte %td: %s",
						 rest.bytes - file.bytes, fault);
	}
	TRAZA_NEED(!text->failed);
	return NULL;
}

static struct traza_error *parse_packets(struct traza_draft *draft, struct span file,
					 struct traza_text *joined)
{
	TRAZA_TRY(unpack(draft, file, joined));

	struct span text =
		without_final_zeros((struct span){ traza_text_string(joined), joined->length });

	if (file.bytes[AT_MAJOR] == 2)
		return traza_ctf2_parse(draft, text.bytes, text.length);
	return traza_tsdl_parse(draft, text.bytes, text.length);
}

static struct traza_error *parse_plain(struct traza_draft *draft, struct span file)
{
	struct span text = without_final_zeros(without_byte_order_mark(file));
	struct span start = without_blanks(text);

	if (!start.length)
		return traza_draft_error(draft, 0,
					 "the file is empty, so the trace cannot be decoded");
	if (start.bytes[0] == RECORD_SEPARATOR)
		return traza_ctf2_parse(draft, text.bytes, text.length);
	if (starts_with(start, "/* CTF 1.8") &&
	    !(start.length > 10 && start.bytes[10] >= '0' && start.bytes[10] <= '9'))
		return traza_tsdl_parse(draft, text.bytes, text.length);
	if (starts_with(start, "/* CTF"))
		return traza_draft_error(draft, 1, "the version in the first comment is not 1.8");
	if (starts_with(file, "\xFF\xFE") || starts_with(file, "\xFE\xFF"))
		return traza_draft_error(
			draft, 0,
			"the file is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`");
	if (start.bytes[0] == '{' || start.bytes[0] == '[')
		return traza_draft_error(
			draft, 0,
			"this is plain JSON; in CTF 2, the byte 0x1E comes before each fragment");
	return traza_draft_error(
		draft, 0,
		"this is not CTF metadata, which starts with \"/* CTF 1.8 */\", the byte 0x1E or a packet header");
}

struct traza_error *traza_metadata_parse(const char *path, const void *bytes, size_t length,
					 struct traza_model **out)
{
	TRAZA_AUTO(text) struct traza_text joined = { 0 };
	TRAZA_AUTO(draft) struct traza_draft draft = { 0 };
	struct span file = { length ? bytes : "", length };

	TRAZA_TRY(traza_draft_init(&draft, path, length));
	if (length > TRAZA_MAX_METADATA_BYTES)
		return traza_draft_error(&draft, 0, "the file is above the limit of %zu MiB",
					 TRAZA_MAX_METADATA_BYTES >> 20);
	TRAZA_TRY(is_packet(file) ? parse_packets(&draft, file, &joined)
				  : parse_plain(&draft, file));
	TRAZA_TRY(traza_draft_resolve(&draft));
	*out = TRAZA_MOVE(draft.model);
	return NULL;
}
