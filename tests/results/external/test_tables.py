import pandas as pd
import pytest

from tscbench.errors import InputError
from tscbench.results.external.tables import read_score_file, read_score_frame

EXPECTED_SCORES = {("A", "Beef", "ari"): 0.25, ("B", "Beef", "ari"): -0.5, ("A", "Car", "ari"): 1.0}


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, name="ari_mean"):
        path = tmp_path / f"{name}.csv"
        path.write_text(text, encoding="utf-8")
        return read_score_file(path)

    return write_and_read


def index_values(scores):
    return {(score.method, score.dataset, score.metric): score.value for score in scores}


@pytest.mark.parametrize(
    "text",
    [
        "Estimators:,A,B\nBeef,0.25,-0.5\nCar,1,\n",
        "Table 2, with means;;\n\n;A;B;\nBeef;0,25;−0,5;\n;;;\nCar;1;n/a;\nFrom the paper\n",
        "B,A,name,domain\n-0.5,0.25,Beef,food\n,１,Car,\n",
        ",Dataset,A,B\n0,Beef,25%,-.5\n1,Car,1.0,NaN\n",
        "method\tdataset\tmetric\tvalue\nA\tBeef\tARI\t0.25\nB\tBeef\tari\t-0.5\nA\tCar\tari\t1\n",
        'Dataset, Method, ARI, note\nBeef, A, "0,250", x\nBeef, B, -0.5,\nCar, A, 1,\n',
        "classifier_name,dataset_name,test_ari\nA,Beef,0.25\nB,Beef,-0.5\nA,Car,1\n",
        "x,A,B\nBeef,0.25,-0.5\nCar,1,\nAvg. rank,1.0,2.0\nWins/ties/losses,2/0/0,0/0/1\n",
        "Model name,Problem,Score\nA,Beef,0.25\nB,Beef,-0.5\nA,Car,1\n",
    ],
)
def test_read_score_file_accepts_common_layouts(read_text, text):
    assert index_values(read_text(text)) == EXPECTED_SCORES


def test_read_score_frame_accepts_wide_and_long_frames():
    wide = pd.DataFrame({"A": [0.25, 1], "B": [-0.5, None]}, ["Beef", "Car"]).rename_axis(columns="ari")
    long = pd.DataFrame([(*key, value) for key, value in EXPECTED_SCORES.items()], index=[7, 3, 5])
    long.columns = ["method", "dataset", "metric", "value"]
    for frame in (wide, wide.convert_dtypes().reset_index(), long, long.set_index(["method", "dataset"])):
        assert index_values(read_score_frame(frame, "DataFrame")) == EXPECTED_SCORES


def test_read_score_frame_error_names_the_row():
    with pytest.raises(InputError, match=r"DataFrame, row 2, column 2: 45\.0 is not a score"):
        read_score_frame(pd.DataFrame({"A": [0.25, 45]}, ["Beef", "Car"]), "DataFrame")


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("RI_mean", "rand"),
        ("clacc", "accuracy"),
        ("adjusted-rand-index", "ari"),
        ("TESTNMI_MEANS", "nmi"),
        ("meanAMI", "ami"),
        ("TESTBALACC", "balanced_accuracy"),
        ("comparison", ""),
    ],
)
def test_read_score_file_takes_the_metric_from_the_file_name(read_text, name, metric):
    assert read_text("x,A\nBeef,0.1", name)[0].metric == metric


@pytest.mark.parametrize("name", ["TESTARI_STDDEVS", "ari_ranks"])
def test_read_score_file_refuses_other_statistics(read_text, name):
    with pytest.raises(InputError, match="names a statistic"):
        read_text("x,A\nBeef,0.1", name)


@pytest.mark.parametrize(
    "header", ["Resamples:,0,1,2", "folds:,4,9,5", "dataset,1,2,3", "x,seed 7,seed 1,seed 4"]
)
def test_read_score_file_averages_resample_columns(read_text, header):
    (score,) = read_text(f"{header},mean\nBeef,0.1,0.2,0.6,0.31", "k-Shape_accuracy")
    assert index_values([score]) == pytest.approx({("k-Shape", "Beef", "accuracy"): 0.3})
    assert "means over resamples" in score.note


@pytest.mark.parametrize("methods", [["10", "50"], ["Rand", "KMeans"]])
def test_read_score_file_keeps_methods_named_like_numbers_or_metrics(read_text, methods):
    assert [score.method for score in read_text(f"x,{','.join(methods)}\nBeef,0.1,0.2")] == methods


def test_read_score_file_with_metric_columns_takes_the_method_from_the_file_name(read_text):
    scores = read_text("dataset,ARI,NMI\nBeef,0.1,0.2", "KASBA")
    assert index_values(scores) == {("KASBA", "Beef", "ari"): 0.1, ("KASBA", "Beef", "nmi"): 0.2}


def test_read_score_file_scores_a_failed_status_as_zero(read_text):
    scores = read_text("method,dataset,ari,status\nA,Beef,,timeout\nA,Car,0.4,partial\nA,Meat,,skipped")
    assert index_values(scores) == {("A", "Beef", "ari"): 0, ("A", "Car", "ari"): 0.4}
    assert [score.status for score in scores] == ["failed", "partial"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data"),
        ("x,A\n", "line 1: there are no scores below this header"),
        ("Beef,0.1\nCar,0.2", "line 1: this row holds values"),
        ("x,A\nBeef,0.1\nCar,0.2,0.3", "line 3: this row has more fields than the header"),
        ("x,A,B\nBeef,0.1\n", "line 2: 2 fields, but the header has 3"),
        ("x,A\nBeef,0.1 (2)", r"line 2, column 2: '0.1 \(2\)' is not a number"),
        ("x,A\nBeef,45.2", "line 2, column 2: 45.2 is not a score"),
        ("x,,B\nBeef,0.1,0.2", "line 2, column 2: this score's column has no name"),
        ("method,dataset,metric,value\nA,Beef,nmo,0.1", "line 2: 'nmo' is not a metric; did you mean 'nmi'"),
        ("method,dataset,value,protocol\nA,Beef,0.1,mine", "line 2: unknown protocol 'mine'"),
        ("method,dataset,time\nA,Beef,0.1", "line 1: expected the columns method, dataset"),
        ("method,noise,fold,ari\nA,5,1,0.1", "expected the columns .* found method, noise, fold and ari"),
        ("approach,dataset,ari\nA,Beef,0.1\nB,Beef,0.2", "expected the columns .* found approach"),
    ],
)
def test_read_score_file_error_names_location_and_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)
