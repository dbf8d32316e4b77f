#include "sources/vdns/libvirt/xml.h"

#include "sources/vdns/libvirt/library.h"

static json_object *add_element(json_object *parent, void *reader)
{
	const char *name = libvirt.xmlTextReaderConstLocalName(reader);
	json_object *element = json_append_object(
		json_get(parent, name) ? json_get(parent, name) : json_set_array(parent, name));

	while (libvirt.xmlTextReaderMoveToNextAttribute(reader) == 1) {
		AUTO_FREE char *key = xformat("@%s", libvirt.xmlTextReaderConstLocalName(reader));

		json_set_text(element, key, libvirt.xmlTextReaderConstValue(reader));
	}
	return element;
}

json_object *xml_parse(const char *text)
{
	AUTO_PUT json_object *document = json_object_new_object();
	json_object *parents[XML_DEPTH_MAX + 1] = { document }, *root = NULL;
	void *reader;
	int result;

	if (strlen(text) > XML_BYTES_MAX)
		return NULL;
	reader = must(libvirt.xmlReaderForMemory(text, (int)strlen(text), NULL, "UTF-8",
						 XML_PARSE_NONET | XML_PARSE_NOERROR |
							 XML_PARSE_NOWARNING));
	while ((result = libvirt.xmlTextReaderRead(reader)) == 1) {
		int depth = libvirt.xmlTextReaderDepth(reader);
		int type = depth < XML_DEPTH_MAX ? libvirt.xmlTextReaderNodeType(reader) : 0;

		if (type == XML_READER_TYPE_ELEMENT)
			parents[depth + 1] = add_element(parents[depth], reader);
		else if (type == XML_READER_TYPE_TEXT)
			json_set_text(parents[depth], "text()",
				      libvirt.xmlTextReaderConstValue(reader));
	}
	libvirt.xmlFreeTextReader(reader);
	if (!result)
		root = json_object_get(parents[1]);
	return root;
}
