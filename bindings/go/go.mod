module quorate.example

go 1.26
