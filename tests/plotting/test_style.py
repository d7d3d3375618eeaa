from tscbench.plotting.style import (
    assign_plot_styles,
    create_figure,
    create_subplot_grid,
    render_figure,
    use_figure_style,
)


def render_title(title):
    with use_figure_style():
        figure = create_figure(1)
        figure.suptitle(title)
        return render_figure(figure)


def test_use_figure_style_warns_about_missing_glyphs(caplog):
    render_title("a\U00013080")
    assert "'\U00013080' as empty boxes" in caplog.text


def test_use_figure_style_does_not_parse_mathtext():
    assert render_title(r"$\broken{$").startswith(b"\x89PNG")


def test_assign_plot_styles_gives_twenty_distinct_colors():
    assert len({style.color for style in assign_plot_styles(range(20)).values()}) == 20


def test_create_subplot_grid_labels_the_lowest_panel_of_each_column():
    figure, panels = create_subplot_grid(3, 2, row_height=1, sharex=True)
    assert figure.axes == panels
    assert [bool(axes.get_xticklabels()) for axes in panels] == [False, True, True]
