/* The points, the fit and the budget, for a terminal and as SVG. Both axes are logarithmic, so that all three show. */
#include "jobacct_helper/jobacct.h"

#include <math.h>

#define COLUMNS 60
#define ROWS 14
#define LEFT 80.0
#define TOP 64.0
#define WIDTH 600.0
#define HEIGHT 320.0

struct axis {
	double low, high;
};

struct plot {
	struct sf_model model;
	struct axis x, y;
	double largest, budget;
};

/* From 0 to 1. */
static double along(struct axis axis, double value)
{
	return log(SF_MIN(SF_MAX(value, axis.low), axis.high) / axis.low) / log(axis.high / axis.low);
}

static double value_at(struct axis axis, double share)
{
	return axis.low * pow(axis.high / axis.low, share);
}

static struct plot lay_out(const struct sf_sweep *sweep, double budget_ms)
{
	struct plot plot = { .model = sweep->model, .budget = SF_MAX(budget_ms, 0.001) };

	plot.x = (struct axis){ INFINITY, 1 };
	plot.y = (struct axis){ plot.budget, plot.budget };
	SF_EACH_POINT(point, sweep) {
		double count = (double)point->processes, cost = SF_MAX(point->poll_cpu_ms, 0.001);

		plot.x = (struct axis){ SF_MIN(plot.x.low, count), SF_MAX(plot.x.high, count) };
		plot.y = (struct axis){ SF_MIN(plot.y.low, cost), SF_MAX(plot.y.high, cost) };
	}
	plot.largest = plot.x.high;
	plot.x.high = SF_MAX(plot.x.high, SF_MIN(sf_model_count(&plot.model, plot.budget), plot.x.high * 30));
	plot.x = (struct axis){ plot.x.low / 1.3, plot.x.high * 1.3 };
	plot.y = (struct axis){ plot.y.low / 1.5, plot.y.high * 1.5 };
	return plot;
}

static struct sf_word label(double value)
{
	struct sf_word word = sf_count((int64_t)(value + 0.5));

	if (value < 10)
		SF_SET(word.text, "%.2g", value);
	return word;
}

static const char *const units[] = { [SF_PROCESSES] = "processes",
				     [SF_THREADS] = "threads",
				     [SF_CHURN] = "processes so far",
				     [SF_SSH] = "ssh sessions" };

static int cell(struct axis axis, double value, int cells)
{
	return (int)lround(along(axis, value) * (cells - 1));
}

void sf_plot_terminal(const struct sf_sweep *sweep, const struct sf_analysis *analysis, struct sf_buf *out)
{
	struct plot plot = lay_out(sweep, analysis->budget_ms);
	char grid[ROWS][COLUMNS];
	int budget_row = cell(plot.y, plot.budget, ROWS);

	memset(grid, ' ', sizeof(grid));
	memset(grid[budget_row], '-', COLUMNS);
	for (int column = 0; column < COLUMNS; column++) {
		double cost = sf_model_cost(&plot.model, value_at(plot.x, column / (COLUMNS - 1.0)));

		if (cost >= plot.y.low && cost <= plot.y.high)
			grid[cell(plot.y, cost, ROWS)][column] = '.';
	}
	SF_EACH_POINT(point, sweep)
		grid[cell(plot.y, point->poll_cpu_ms, ROWS)][cell(plot.x, (double)point->processes, COLUMNS)] = 'o';
	sf_buf_printf(out, "ms per poll (o measured, . fit, - budget; both axes logarithmic)\n");
	for (int row = ROWS - 1; row >= 0; row--) {
		int length = COLUMNS;

		while (length > 0 && grid[row][length - 1] == ' ')
			length--;
		sf_buf_printf(out, "%8s |%.*s\n",
			      row == budget_row ? label(plot.budget).text :
			      row % 4 == 0      ? label(value_at(plot.y, row / (ROWS - 1.0))).text :
						  "",
			      length, grid[row]);
	}
	memset(grid[0], '-', COLUMNS);
	sf_buf_printf(out, "%8s +%.*s\n%10s%-28s%-22s%10s %s\n", "", COLUMNS, grid[0], "", label(plot.x.low).text,
		      label(value_at(plot.x, 0.5)).text, label(plot.x.high).text, units[sweep->shape]);
}

static double across(const struct plot *plot, double count)
{
	return LEFT + along(plot->x, count) * WIDTH;
}

static double down(const struct plot *plot, double cost)
{
	return TOP + (1 - along(plot->y, cost)) * HEIGHT;
}

static void draw_text(struct sf_buf *out, double x, double y, const char *style, const char *text)
{
	sf_buf_printf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, style);
	for (; *text; text++)
		sf_buf_printf(out, strchr("<>&", *text) ? "&#%d;" : "%c", *text < ' ' || *text > '~' ? '?' : *text);
	sf_buf_printf(out, "</text>\n");
}

static void draw_line(struct sf_buf *out, double x1, double y1, double x2, double y2, const char *style)
{
	sf_buf_printf(out, "<path d=\"M%.1f %.1fL%.1f %.1f\" %s/>\n", x1, y1, x2, y2, style);
}

static void draw_grid(const struct plot *plot, struct sf_buf *out)
{
	static const double steps[] = { 1, 2, 5 };

	for (int power = -3; power <= 9; power++) {
		for (size_t i = 0; i < SF_LEN(steps); i++) {
			double value = steps[i] * pow(10, power), x = across(plot, value), y = down(plot, value);

			if (value >= SF_MAX(plot->x.low, 1) && value <= plot->x.high) {
				draw_line(out, x, TOP, x, TOP + HEIGHT, "stroke=\"#e4e4e4\"");
				draw_text(out, x, TOP + HEIGHT + 18, "text-anchor=\"middle\"", label(value).text);
			}
			if (value >= plot->y.low && value <= plot->y.high) {
				draw_line(out, LEFT, y, LEFT + WIDTH, y, "stroke=\"#e4e4e4\"");
				draw_text(out, LEFT - 8, y + 4, "text-anchor=\"end\"", label(value).text);
			}
		}
	}
	sf_buf_printf(out,
		      "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" fill=\"none\" stroke=\"#888\"/>\n",
		      LEFT, TOP, WIDTH, HEIGHT);
}

static void draw_fit(const struct plot *plot, struct axis part, const char *style, struct sf_buf *out)
{
	sf_buf_printf(out, "<polyline fill=\"none\" stroke=\"#1f6fb2\" stroke-width=\"2\" %s points=\"", style);
	for (int i = 0; i <= 40; i++) {
		double count = value_at(part, i / 40.0), cost = sf_model_cost(&plot->model, count);

		if (cost >= plot->y.low && cost <= plot->y.high)
			sf_buf_printf(out, "%.1f,%.1f ", across(plot, count), down(plot, cost));
	}
	sf_buf_printf(out, "\"/>\n");
}

void sf_plot_svg(const struct sf_sweep *sweep, const struct sf_analysis *analysis, struct sf_buf *out)
{
	struct plot plot = lay_out(sweep, analysis->budget_ms);
	char text[512];

	sf_buf_printf(out,
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 720 440\" width=\"720\" height=\"440\" "
		      "font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">\n"
		      "<rect width=\"720\" height=\"440\" fill=\"#fff\"/>\n");
	SF_SET(text, "Cost of an accounting poll: Slurm %s, %s", sweep->slurm.version, sweep->slurm.gather_type);
	draw_text(out, LEFT, 28, "font-size=\"16\" font-weight=\"bold\"", text);
	draw_text(out, LEFT, 50, "fill=\"#555\"",
		  "Dots: median and range of the polls. Line: the fit, dashed where it is extrapolated.");
	draw_grid(&plot, out);
	draw_text(out, LEFT + WIDTH / 2, TOP + HEIGHT + 42, "text-anchor=\"middle\"", units[sweep->shape]);
	draw_text(out, -(TOP + HEIGHT / 2), 20, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
		  "CPU time per poll (ms)");
	draw_line(out, LEFT, down(&plot, plot.budget), LEFT + WIDTH, down(&plot, plot.budget),
		  "stroke=\"#c0392b\" stroke-width=\"2\"");
	SF_SET(text, "budget: %g%% of a core, polling every %lld s", analysis->budget,
	       (long long)sweep->slurm.interval);
	draw_text(out, LEFT + 8, down(&plot, plot.budget) - 6, "fill=\"#c0392b\"", text);
	draw_fit(&plot, (struct axis){ plot.x.low, plot.largest }, "", out);
	draw_fit(&plot, (struct axis){ plot.largest, plot.x.high }, "stroke-dasharray=\"6 5\"", out);
	SF_EACH_POINT(point, sweep) {
		double x = across(&plot, (double)point->processes);

		draw_line(out, x, down(&plot, point->min_ms), x, down(&plot, point->max_ms), "stroke=\"#222\"");
		sf_buf_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"/>\n", x, down(&plot, point->poll_cpu_ms));
	}
	sf_buf_printf(out, "</svg>\n");
}
