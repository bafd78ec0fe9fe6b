/* settings.xml and toolchains.xml. expat sits behind this file. */
#include <expat.h>

#include "base/text.h"
#include "spec/doc/doc.h"
#include "spec/settings/judge.h"

/* A key is the path of an element, with dots. */
static const struct rule rules[] = {
	{ "*.server.username", SECRET },
	{ "*.httpheaders.*.value", SECRET },
	{ "*.headers.*.value", SECRET },
	{ "*.headers.header", SECRET },
	{ "settings.localrepository", NAMES_CACHE },
	{ "settings.mirrors.mirror.*", ORIGIN },
	{ "*repository.url", ORIGIN },
	{ 0 },
};

struct element {
	const char *name, *path, *attributes;
	struct strlist text, children;
	bool has_children, lost_child;
};

struct reader {
	struct filter *filter;
	XML_Parser parser;
	struct element open[DOC_DEPTH_MAX];
	size_t depth;
};

static const char *escaped(struct arena *arena, const char *text)
{
	char *result = arena_alloc(arena, 5 * strlen(text) + 1), *out = result;

	for (; *text; text++) {
		const char *entity = *text == '&'   ? "&amp;"
				     : *text == '<' ? "&lt;"
				     : *text == '>' ? "&gt;"
				     : *text == '"' ? "&#34;"
						    : NULL;

		out = entity ? stpcpy(out, entity) : mempcpy(out, text, 1);
	}
	return result;
}

static const char *kept_attributes(struct filter *filter, const char **pairs)
{
	struct strlist kept = { 0 };

	for (; *pairs; pairs += 2) {
		const char *value = judge(filter, pairs[0], pairs[1]);

		if (value)
			vec_push(filter->arena, &kept,
				 arena_printf(filter->arena, " %s=\"%s\"", pairs[0],
					      escaped(filter->arena, value)));
	}
	return strlist_join(filter->arena, &kept, "");
}

/* expat may call a handler once more after it was told to stop. */
static bool goes_on(struct reader *in)
{
	if (in->filter->err->code)
		XML_StopParser(in->parser, XML_FALSE);
	in->filter->line = (unsigned)XML_GetCurrentLineNumber(in->parser);
	return !in->filter->err->code;
}

static void on_start(void *reader, const char *name, const char **attributes)
{
	struct reader *in = reader;

	if (!goes_on(in) ||
	    (in->depth + 1 == DOC_DEPTH_MAX && !filter_fail(in->filter, "elements nest too deeply")))
		return;
	struct element *parent = &in->open[in->depth++];

	parent->has_children = true;
	parent[1] = (struct element){
		.name = arena_strdup(in->filter->arena, name),
		.path = parent->path ? arena_printf(in->filter->arena, "%.1024s.%s", parent->path, name)
				     : arena_strdup(in->filter->arena, name),
		.attributes = kept_attributes(in->filter, attributes),
	};
}

static void on_text(void *reader, const char *text, int len)
{
	struct reader *in = reader;

	vec_push(in->filter->arena, &in->open[in->depth].text,
		 arena_copy(in->filter->arena, text, (size_t)len));
}

/* NULL if the element is left out. A header goes with its value. */
static const char *content_of(struct filter *filter, const struct element *element, int indent)
{
	if (streq(element->name, "proxies") || (element->lost_child && streq(element->name, "property")))
		return NULL;
	if (element->has_children)
		return arena_printf(filter->arena, "\n%s%*s",
				    strlist_join(filter->arena, &element->children, ""), indent, "");
	const char *value =
		judge(filter, element->path, text_trim(strlist_join(filter->arena, &element->text, "")));

	return value ? escaped(filter->arena, value) : NULL;
}

static void on_end(void *reader, const char *name)
{
	struct reader *in = reader;

	if (!goes_on(in))
		return;
	struct element *element = &in->open[in->depth--];
	int indent = 2 * (int)in->depth;
	const char *content = content_of(in->filter, element, indent);

	element[-1].lost_child |= !content;
	if (content || !in->depth)
		vec_push(in->filter->arena, &element[-1].children,
			 arena_printf(in->filter->arena, "%*s<%s%s>%s</%s>\n", indent, "", name,
				      element->attributes, content ?: "", name));
}

static void on_doctype(void *reader, const char *name, const char *system, const char *public, int has_subset)
{
	struct reader *in = reader;

	(void)name, (void)public;
	if (goes_on(in) && (system || has_subset))
		filter_fail(in->filter, "its DOCTYPE could define entities");
	goes_on(in);
}

void filter_maven(struct filter *filter)
{
	struct reader in = { filter, XML_ParserCreate(NULL) };

	if (!in.parser) {
		filter_fail(filter, "out of memory");
		return;
	}
	filter->rules = rules;
	filter->reference = "${env.";
	XML_SetUserData(in.parser, &in);
	XML_SetElementHandler(in.parser, on_start, on_end);
	XML_SetCharacterDataHandler(in.parser, on_text);
	XML_SetStartDoctypeDeclHandler(in.parser, on_doctype);
	/* An empty file chooses nothing, and Maven refuses the copy as it does the file. */
	if (filter->whole.len &&
	    XML_Parse(in.parser, filter->whole.data, (int)filter->whole.len, XML_TRUE) != XML_STATUS_OK) {
		filter->line = (unsigned)XML_GetCurrentLineNumber(in.parser);
		filter_fail(filter, "%s", XML_ErrorString(XML_GetErrorCode(in.parser)));
	}
	XML_ParserFree(in.parser);
	fputs(strlist_join(filter->arena, &in.open[0].children, ""), filter->out);
}
