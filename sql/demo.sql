-- Reads handwritten digits by their nearest neighbours. `make demo` runs this in the sqlite3 shell.
-- digits.csv: 1,797 images of 8 x 8 pixels, from "Optical Recognition of Handwritten Digits" by
-- E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0), in scikit-learn's copy.
.import --csv sql/digits.csv digits_csv
.mode box

CREATE TABLE digits(id INTEGER PRIMARY KEY, digit INTEGER, pixels BLOB);
INSERT INTO digits SELECT rowid, digit, knn_vector(pixels) FROM digits_csv;

.print "\nThe 3 nearest images to each of the first 3, joined to their labels:"
SELECT r.id, r.digit, j.rank, s.id AS neighbour, s.digit AS its_digit,
       round(j.distance, 2) AS distance
FROM knn_join('digits', 'digits', 3) AS j
JOIN digits AS r ON r.id = j.r_id
JOIN digits AS s ON s.id = j.s_id
LIMIT 9;

-- Each image takes the commonest label of its 5 nearest others; the nearest breaks a tie.
CREATE TABLE guesses AS
SELECT id, guess FROM (
  SELECT j.r_id AS id, s.digit AS guess,
         row_number() OVER (PARTITION BY j.r_id ORDER BY count(*) DESC, min(j.rank)) AS place
  FROM knn_join('digits', 'digits', 5) AS j
  JOIN digits AS s ON s.id = j.s_id
  GROUP BY j.r_id, s.digit)
WHERE place = 1;

.print "\nThe commonest mistakes of a vote among 5 neighbours:"
SELECT digit, guess, count(*) AS images
FROM guesses JOIN digits USING (id)
WHERE guess <> digit
GROUP BY digit, guess
ORDER BY images DESC, digit, guess
LIMIT 3;

.print "\nIts accuracy:"
SELECT count(*) AS images, sum(guess = digit) AS correct,
       printf('%.1f%%', 100 * avg(guess = digit)) AS accuracy
FROM guesses JOIN digits USING (id);
