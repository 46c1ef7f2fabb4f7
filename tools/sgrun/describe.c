/* --list and --describe, from the node types' own descriptors. */
#include <string.h>

#include "sgrun.h"

/* A plugin need not have any. */
static const char *help_of(const char *help)
{
    return help ? help : "No description";
}

void list_nodes(const SgGraph *graph)
{
    static const char *const notes[] = { [SG_ACTIVITY_RUNS] = "",
                                         [SG_ACTIVITY_IDLE] = ", does not run",
                                         [SG_ACTIVITY_REPLACED] = ", replaced" };
    SgNodeInfo node = { 0 };
    for (int i = 0; sg_graph_describe_node(graph, i, &node); i++)
        printf("%-24s %s%s\n", node.name, node.type->name, notes[node.activity]);
}

void list_types(const SgNodeType *const *types)
{
    for (const SgNodeType *const *type = types; *type; type++)
        printf("%-15s %s\n", (*type)->name, help_of((*type)->help));
}

static void print_formats(uint64_t formats)
{
    if ((formats & SG_ANY_FORMAT) == SG_ANY_FORMAT) {
        fputs("anything", stdout);
        return;
    }
    const char *separator = "";
    if ((formats & SG_ANY_IMAGE) == SG_ANY_IMAGE) {
        fputs("any image", stdout);
        formats &= ~SG_ANY_IMAGE;
        separator = ", ";
    }
    for (int format = 0; format < 64; format++) {
        if (formats & SG_FORMAT_BIT(format) && sg_format_name((SgFormat)format)) {
            printf("%s%s", separator, sg_format_name((SgFormat)format));
            separator = ", ";
        }
    }
}

static void print_ports(const char *title, const SgPort *ports, int count, const char *if_optional)
{
    if (count)
        printf("\n%s\n", title);
    for (int i = 0; i < count; i++) {
        printf("  %-15s ", ports[i].name);
        print_formats(ports[i].formats);
        printf("%s\n  %-15s %s.\n", ports[i].flags & SG_PORT_OPTIONAL ? if_optional : "", "",
               help_of(ports[i].help));
    }
}

static void print_param(const SgParam *param)
{
    static const char *const kinds[] = {
        [SG_PARAM_INT] = "whole number",
        [SG_PARAM_FLOAT] = "number",
        [SG_PARAM_BOOL] = "true or false",
        [SG_PARAM_CHOICE] = "",
        [SG_PARAM_STRING] = "text",
        [SG_PARAM_VECTOR3] = "three numbers",
        [SG_PARAM_NUMBERS] = "list of numbers",
        [SG_PARAM_STRINGS] = "list of texts",
    };
    printf("  %-15s %s", param->name,
           param->flags & SG_PARAM_ODD ? "odd number" : kinds[param->type]);
    for (int i = 0; param->choices && param->choices[i]; i++)
        printf("%s%s", !i ? "" : param->choices[i + 1] ? ", " : " or ", param->choices[i]);
    if (param->min != 0 || param->max != 0)
        printf(", %.10g to %.10g", param->min, param->max);
    if (!param->initial)
        fputs("; required", stdout);
    else if (*param->initial)
        printf("; default %s", param->initial);
    if (param->flags & SG_PARAM_FIXED || param->type == SG_PARAM_STRING)
        fputs("; fixed during a run", stdout);
    printf("\n  %-15s %s.\n", "", help_of(param->help));
}

SgStatus describe_type(const SgNodeType *const *types, const char *name, SgError *error)
{
    const SgNodeType *const *found = types;
    while (*found && strcmp((*found)->name, name) != 0)
        found++;
    const SgNodeType *type = *found;
    if (!type && !strcmp(name, "graph")) {
        puts("graph: The nodes of another graph file. Each can be read, as in NAME.NODE.\n"
             "\nKeys\n"
             "  path        A file relative to this one, or the name of an installed graph\n"
             "  in          A map from its sources to the nodes that replace them\n"
             "  every       Its nodes run only on frames 0, N, 2N and so on\n"
             "  NODE.PARAM  A param of one of its nodes; a sink writes only if given path or gst");
        return SG_OK;
    }
    if (!type)
        return sg_error_set(error, SG_ERROR_USAGE, "unknown node type \"%s\"; see sgrun --list",
                            name);
    printf("%s: %s.\nRuns on %s.\n", type->name, help_of(type->help),
           type->run_sim || type->flags & SG_NODE_VIEW          ? "any device"
           : type->run_cuda || type->flags & SG_NODE_LOADS_CUDA ? "the host and on CUDA"
                                                                : "the host");
    if (type->flags & SG_NODE_OWN_PORTS)
        puts("Its ports depend on how it is set up; these are the usual ones.");
    print_ports("Inputs", type->inputs, type->n_inputs, "; optional");
    print_ports("Outputs", type->outputs, type->n_outputs, "; made only if read");
    if (type->n_params)
        puts("\nParams");
    for (int i = 0; i < type->n_params; i++)
        print_param(&type->params[i]);
    return SG_OK;
}
