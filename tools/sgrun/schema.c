/* --schema: a JSON Schema (draft 7) of graph files, from the node types' descriptors. */
#include <float.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sgrun.h"

/* All but the node types, with ' for each ". */
static const char OUTLINE[] =
    "{'$schema': 'http://json-schema.org/draft-07/schema#', 'title': 'A streamgraph graph',"
    " 'type': 'object', 'required': ['nodes'], 'additionalProperties': false,"
    " 'properties': {"
    "  'version': {'description': 'The version of this file format', 'enum': [1]},"
    "  'device': {'$ref': '#/definitions/device'},"
    "  'memory': {'description': 'Whether a GPU gets a copy of host memory, or reads it in place',"
    "             'enum': ['auto', 'copy', 'mapped']},"
    "  'in-flight': {'description': 'Frames at work at once',"
    "                'type': 'integer', 'minimum': 1, 'maximum': 64},"
    "  'plugins': {'description': 'Shared libraries that add node types',"
    "              'type': 'array', 'items': {'type': 'string'}},"
    "  'nodes': {'description': 'The nodes, by names of your choice', 'type': 'object',"
    "            'minProperties': 1, 'propertyNames': {'pattern': '^[^.=]+$'},"
    "            'additionalProperties': {'$ref': '#/definitions/node'}}},"
    " 'definitions': {"
    "  'device': {'description': 'Where to run', 'type': 'string',"
    "             'pattern': '^(auto|cpu|(cuda|sim)(:[0-9]+)?)$',"
    "             'examples': ['auto', 'cpu', 'cuda', 'sim']},"
    "  'every': {'description': 'Runs only on frames 0, N, 2N and so on',"
    "            'type': 'integer', 'minimum': 1, 'maximum': 1000000000, 'default': 1},"
    "  'text': {'type': ['string', 'number', 'boolean']},"
    "  'wires': {'type': ['string', 'number', 'object'],"
    "            'additionalProperties': {'$ref': '#/definitions/text'}},"
    "  'graph': {'required': ['path'], 'additionalProperties': false,"
    "   'properties': {"
    "    'type': {'description': 'The nodes of another graph file'},"
    "    'path': {'description': 'A file relative to this one, or the name of an installed graph',"
    "             'type': 'string'},"
    "    'in': {'description': 'A map from its sources to the nodes that replace them',"
    "           'allOf': [{'$ref': '#/definitions/wires'}]},"
    "    'every': {'$ref': '#/definitions/every'},"
    "    'device': {'$ref': '#/definitions/device'}},"
    "   'patternProperties': {'^[^.]+[.].': {'description': 'A key of one of its nodes'}}},"
    "  'node': {'type': 'object', 'required': ['type']}}}";

/* Once anything has been left out for want of memory, the schema is not printed. */
static bool incomplete;

/* Each of these two returns `value`, which then belongs to its parent, or NULL. */
static json_object *put(json_object *object, const char *key, json_object *value)
{
    if (object && value && !json_object_object_add(object, key, value))
        return value;
    json_object_put(value);
    incomplete = true;
    return NULL;
}

static json_object *append(json_object *array, json_object *value)
{
    if (array && value && !json_object_array_add(array, value))
        return value;
    json_object_put(value);
    incomplete = true;
    return NULL;
}

static json_object *put_object(json_object *object, const char *key)
{
    return put(object, key, json_object_new_object());
}

static json_object *put_array(json_object *object, const char *key)
{
    return put(object, key, json_object_new_array());
}

static json_object *append_object(json_object *array)
{
    return append(array, json_object_new_object());
}

/* A plugin need not have help texts, so NULL is left out. */
static void put_text(json_object *object, const char *key, const char *text)
{
    if (text)
        put(object, key, json_object_new_string(text));
}

static json_object *new_number(double number)
{
    char text[32];
    snprintf(text, sizeof(text), "%.15g", number);
    return json_object_new_double_s(number, text);
}

/* What YAML makes of `text` without quotes, if that is a number, a truth value or a list. */
static json_object *parse_unquoted(const char *text)
{
    char *end;
    const double number = strtod(text, &end);
    if (*text && !*end && !text[strspn(text, "+-.0123456789e")])
        return new_number(number);
    return *text == '[' || !strcmp(text, "true") || !strcmp(text, "false")
               ? json_tokener_parse(text)
               : NULL;
}

static void describe_number(json_object *schema, const SgParam *param)
{
    put_text(schema, "type", param->type == SG_PARAM_INT ? "integer" : "number");
    if (param->min != 0 || param->max != 0) {
        put(schema, "minimum", new_number(fmax(param->min, -DBL_MAX / 2)));
        put(schema, "maximum", new_number(fmin(param->max, DBL_MAX / 2)));
    }
    if (param->flags & SG_PARAM_ODD)
        put(put_object(schema, "not"), "multipleOf", new_number(2));
}

/* Returns the schema of the items. */
static json_object *describe_list(json_object *schema)
{
    put_text(schema, "type", "array");
    return put_object(schema, "items");
}

static void describe_choices(json_object *schema, const char *const *choices)
{
    json_object *values = put_array(schema, "enum");
    for (; *choices; choices++) {
        json_object *unquoted = parse_unquoted(*choices);
        if (unquoted)
            append(values, unquoted);
        append(values, json_object_new_string(*choices));
    }
}

static void describe_text(json_object *schema)
{
    put_text(append_object(put_array(schema, "allOf")), "$ref", "#/definitions/text");
}

static void describe_param(json_object *schema, const SgParam *param)
{
    put_text(schema, "description", param->help);
    json_object *forms;
    switch (param->type) {
    case SG_PARAM_INT:
    case SG_PARAM_FLOAT:
        describe_number(schema, param);
        break;
    case SG_PARAM_BOOL:
        put_text(schema, "type", "boolean");
        break;
    case SG_PARAM_CHOICE:
        describe_choices(schema, param->choices);
        break;
    case SG_PARAM_STRING:
        describe_text(schema);
        break;
    case SG_PARAM_VECTOR3:
        describe_number(describe_list(schema), param);
        put(schema, "minItems", new_number(3));
        put(schema, "maxItems", new_number(3));
        break;
    case SG_PARAM_NUMBERS:
        forms = put_array(schema, "anyOf");
        describe_number(append_object(forms), param);
        describe_number(describe_list(append_object(forms)), param);
        describe_number(describe_list(describe_list(append_object(forms))), param);
        break;
    case SG_PARAM_STRINGS:
        forms = put_array(schema, "anyOf");
        describe_text(append_object(forms));
        describe_text(describe_list(append_object(forms)));
        break;
    }
    if (!param->initial || !*param->initial)
        return;
    json_object *unquoted = param->type == SG_PARAM_STRING ? NULL : parse_unquoted(param->initial);
    if (unquoted || param->type == SG_PARAM_STRING || param->type == SG_PARAM_CHOICE)
        put(schema, "default", unquoted ? unquoted : json_object_new_string(param->initial));
}

/* Returns whether the node needs an `in` at all. */
static bool describe_inputs(json_object *schema, const SgNodeType *type)
{
    const bool own_ports = type->flags & SG_NODE_OWN_PORTS;
    put_text(schema, "description", "The node to read, or a map of them by input");
    json_object *ports = put_object(schema, "properties"),
                *required = put_array(schema, "required");
    json_object *when = put_object(ports, "when");
    put_text(when, "description", "Runs only where this is neither 0 nor NaN");
    describe_text(when);
    bool needs_map = false, needed = false;
    for (int i = 0; i < type->n_inputs; i++) {
        const SgPort *port = &type->inputs[i];
        json_object *wire = put_object(ports, port->name);
        put_text(wire, "description", port->help);
        describe_text(wire);
        if (own_ports || port->flags & SG_PORT_OPTIONAL)
            continue;
        append(required, json_object_new_string(port->name));
        needed = true;
        needs_map |= i > 0;
    }
    json_object *kinds = put_array(schema, "type");
    append(kinds, json_object_new_string("object"));
    if (!needs_map) {
        append(kinds, json_object_new_string("string"));
        append(kinds, json_object_new_string("number"));
    }
    if (own_ports)
        describe_text(put_object(schema, "additionalProperties"));
    else
        put(schema, "additionalProperties", json_object_new_boolean(false));
    return needed;
}

/* Adds a rule for nodes of this type, and returns the schema that they have to fit. */
static json_object *add_rule(json_object *names, json_object *rules, const char *type)
{
    append(names, json_object_new_string(type));
    json_object *rule = append_object(rules), *condition = put_object(rule, "if");
    put_text(put_object(put_object(condition, "properties"), "type"), "const", type);
    append(put_array(condition, "required"), json_object_new_string("type"));
    return put_object(rule, "then");
}

static void describe_node(json_object *node, const SgNodeType *type)
{
    json_object *keys = put_object(node, "properties"), *required = put_array(node, "required");
    put(node, "additionalProperties", json_object_new_boolean(false));
    put_text(put_object(keys, "type"), "description", type->help);
    put_text(put_object(keys, "device"), "$ref", "#/definitions/device");
    put_text(put_object(keys, "every"), "$ref", "#/definitions/every");
    if (!type->n_outputs)
        describe_param(
            put_object(keys, "enabled"),
            &(SgParam){ .type = SG_PARAM_BOOL,
                        .initial = "true",
                        .help = "false switches it off, with the nodes that only it needs" });
    if (type->n_inputs && describe_inputs(put_object(keys, "in"), type))
        append(required, json_object_new_string("in"));
    for (int i = 0; i < type->n_params; i++) {
        const SgParam *param = &type->params[i];
        describe_param(put_object(keys, param->name), param);
        if (!param->initial)
            append(required, json_object_new_string(param->name));
    }
}

SgStatus print_schema(const SgNodeType *const *types, SgError *error)
{
    char outline[sizeof(OUTLINE)];
    for (size_t i = 0; i < sizeof(OUTLINE); i++)
        outline[i] = OUTLINE[i] == '\'' ? '"' : OUTLINE[i];
    json_object *schema = json_tokener_parse(outline);
    json_object *node =
        json_object_object_get(json_object_object_get(schema, "definitions"), "node");
    json_object *names = put_array(put_object(put_object(node, "properties"), "type"), "enum");
    json_object *rules = put_array(node, "allOf");
    bool graph_is_hidden = false;
    for (; *types; types++) {
        describe_node(add_rule(names, rules, (*types)->name), *types);
        graph_is_hidden |= !strcmp((*types)->name, "graph");
    }
    if (!graph_is_hidden)
        put_text(add_rule(names, rules, "graph"), "$ref", "#/definitions/graph");
    const int style =
        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = incomplete ? NULL : json_object_to_json_string_ext(schema, style);
    const SgStatus status = text ? SG_OK : sg_error_set(error, SG_ERROR_MEMORY, "out of memory");
    if (text)
        puts(text);
    json_object_put(schema);
    return status;
}
